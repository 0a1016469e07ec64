// A stretch of a file or of memory, whose every read is checked and whose faults name their offset.
import { readSync } from 'node:fs';

import { HipxError } from '../../base/error.js';

export const MAX_PIECE_BYTES = 2 ** 31 - 1;

type Reader = (offset: number, length: number) => Buffer;

export class Region {
  private constructor(
    private readonly reader: Reader,
    /** For messages: the file's path. */
    private readonly origin: string,
    private readonly start: number,
    readonly size: number,
  ) {}

  static ofBytes(bytes: Uint8Array, origin: string): Region {
    const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    return new Region((offset, length) => buffer.subarray(offset, offset + length), origin, 0, bytes.length);
  }

  /** `reader` is asked only for what lies within `size`. */
  static ofReader(reader: Reader, size: number, origin: string): Region {
    return new Region(reader, origin, 0, size);
  }

  /** A library can be larger than any buffer, so it is read in pieces. */
  static ofFile(descriptor: number, size: number, path: string): Region {
    const read: Reader = (offset, length) => {
      const buffer = Buffer.alloc(length);
      for (let done = 0; done < length;) {
        const count = readSync(descriptor, buffer, done, length - done, offset + done);
        if (count === 0) throw new HipxError(`${path} got shorter while it was read`);
        done += count;
      }
      return buffer;
    };
    return new Region(read, path, 0, size);
  }

  place(offset: number): string {
    const absolute = this.start + offset;
    return `${this.origin}: at offset ${absolute} (0x${absolute.toString(16)})`;
  }

  damage(offset: number, problem: string): HipxError {
    return new HipxError(`${this.place(offset)}: ${problem}`);
  }

  /** `what` names the part, should it not fit. */
  part(offset: number, length: number, what: string): Region {
    if (offset + length > this.size) {
      const left = Math.max(0, this.size - offset);
      throw this.damage(offset, `${what} is cut off: it needs ${length} bytes, and there are ${left}`);
    }
    return new Region(this.reader, this.origin, this.start + offset, length);
  }

  from(offset: number): Region {
    return this.part(offset, Math.max(0, this.size - offset), 'the rest');
  }

  read(offset: number, length: number, what: string): Buffer {
    const { start } = this.part(offset, length, what);
    if (length <= MAX_PIECE_BYTES) return this.reader(start, length);
    throw this.damage(offset, `${what} has ${length} bytes, and at most ${MAX_PIECE_BYTES} can be read`);
  }

  /** Up to `length` bytes. */
  peek(offset: number, length: number): Buffer {
    return this.reader(this.start + offset, Math.max(0, Math.min(length, this.size - offset)));
  }

  startsWith(magic: string): boolean {
    return this.peek(0, magic.length).toString('latin1') === magic;
  }
}

/** Inexact only far beyond the size of any file. */
export function readUint64(bytes: Buffer, offset: number): number {
  return Number(bytes.readBigUInt64LE(offset));
}
