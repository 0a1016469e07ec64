// Moves memory from the program into the content store, a block at a time.
import { deviceMemory, type Readable, withoutTimeLimit } from '../../core.js';
import type { ByteSource, ContentWriter } from '../../formats/recording/content-writer.js';
import {
  byteCount,
  type Captured,
  type Content,
  type Dimensions,
  type LeftOut,
  type Place,
  rowsOf,
} from '../../formats/recording/model.js';

const BLOCK_BYTES = 2 * 2 ** 20;

/** The program's memory could not be read, which, unlike a failure to write, costs only that memory. */
class ReadFailure extends Error {}

/** A source that fetches a block when it is asked for a chunk outside the last one. */
function inBlocks(size: number, fetch: ByteSource): ByteSource {
  let [start, block]: [number, Uint8Array] = [0, new Uint8Array()];
  return (offset, length) => {
    if (offset < start || offset + length > start + block.length) {
      try {
        [start, block] = [offset, fetch(offset, Math.min(Math.max(length, BLOCK_BYTES), size - offset))];
      } catch (error) {
        throw new ReadFailure((error as Error).message);
      }
    }
    return block.subarray(offset - start, offset - start + length);
  };
}

/** The rows of a pitched region, end to end. */
function packedRows(
  address: bigint,
  extent: Dimensions,
  layout: Pick<Place, 'pitch' | 'slicePitch'>,
): ByteSource {
  const rows = rowsOf(extent, layout);
  let row = rows.next();
  return (offset, length) => {
    const block = new Uint8Array(length);
    for (let done = 0; done < length && !row.done;) {
      const skipped = offset + done - row.value.packedOffset;
      const count = Math.min(row.value.length - skipped, length - done);
      block.set(deviceMemory.read(address + BigInt(row.value.offset + skipped), count), done);
      done += count;
      if (skipped + count === row.value.length) row = rows.next();
    }
    return block;
  };
}

export class Capture {
  constructor(
    private readonly store: ContentWriter,
    private readonly maxBufferBytes: number,
  ) {}

  /** Why memory of this size is not to be read, if so. */
  refusal(size: number): LeftOut | undefined {
    return size > this.maxBufferBytes ? { leftOut: 'larger than --max-buffer' } : undefined;
  }

  /** Memory as it is now. */
  live(
    address: bigint,
    extent: Dimensions,
    layout: Pick<Place, 'pitch' | 'slicePitch'> = {},
    earlier?: Content,
  ): Captured {
    return this.add(byteCount(extent), packedRows(address, extent, layout), earlier);
  }

  /** One half of a snapshot. */
  saved(copy: Readable, size: number, earlier?: Content): Captured {
    return this.add(size, (offset, length) => copy.read(Uint8Array, length, offset), earlier);
  }

  private add(size: number, fetch: ByteSource, earlier?: Content): Captured {
    try {
      return (
        this.refusal(size) ?? withoutTimeLimit(() => this.store.add(size, inBlocks(size, fetch), earlier))
      );
    } catch (error) {
      if (error instanceof ReadFailure) return { leftOut: `it could not be read: ${error.message}` };
      throw error;
    }
  }
}
