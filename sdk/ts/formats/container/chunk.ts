import { paddedTo8 } from '../../api/schema.js';
import { CHUNK_HEADER, CHUNK_MAGIC, MAX_CHUNK_BYTES, RECORD_HEADER, sumOfWords } from './layout.js';

export interface ChunkHeader {
  /** The distance to the next chunk. */
  readonly size: number;
  readonly log: number;
  readonly role: number;
  readonly sequence: number;
  /** Bytes of records. */
  readonly used: number;
}

/** Undefined if no chunk starts there. */
export function parseChunkHeader(bytes: Buffer, at = 0): ChunkHeader | undefined {
  if (bytes.length < at + CHUNK_HEADER.bytes || bytes.readUInt32LE(at) !== CHUNK_MAGIC) return undefined;
  const word = (name: keyof typeof CHUNK_HEADER): number => bytes.readUInt32LE(at + CHUNK_HEADER[name]);
  const [size, log, role] = [word('size'), word('log'), word('role')];
  if ((CHUNK_MAGIC + size + log + role) >>> 0 !== word('headerSum')) return undefined;
  if (size < CHUNK_HEADER.bytes || size > MAX_CHUNK_BYTES || size % 8 !== 0) return undefined;
  return { size, log, role, sequence: word('sequence'), used: word('used') };
}

export interface RawRecord {
  readonly kind: number;
  /** Sixteen bits whose meaning depends on the kind. */
  readonly detail: number;
  readonly payload: Buffer;
  /** Where the payload lies in the file. */
  readonly position: number;
}

/** A chunk's header and records, read from `position` in a file. */
export class Chunk {
  readonly view: DataView;
  /** Where its last whole record ends. */
  readonly end: number;
  /** Neither cut short nor changed. A chunk that was changed has no records. */
  readonly isWhole: boolean;

  constructor(
    readonly header: ChunkHeader,
    readonly bytes: Buffer,
    readonly position: number,
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const promisedEnd = CHUNK_HEADER.bytes + header.used;
    const isCutShort = bytes.length < promisedEnd && promisedEnd <= header.size;
    const isTrusted = isCutShort || (promisedEnd <= bytes.length && this.matchesChecksum());
    this.end = isTrusted ? this.endOfRecords(Math.min(promisedEnd, bytes.length)) : CHUNK_HEADER.bytes;
    this.isWhole = isTrusted && this.end === promisedEnd;
  }

  /** With its header, and without its padding. */
  sizeAt(at: number): number {
    return this.view.getUint32(at, true);
  }

  kindAt(at: number): number {
    return this.view.getUint16(at + RECORD_HEADER.kind, true);
  }

  detailAt(at: number): number {
    return this.view.getUint16(at + RECORD_HEADER.detail, true);
  }

  after(at: number): number {
    return at + ((this.sizeAt(at) + 7) & ~7);
  }

  *records(): Generator<RawRecord> {
    for (let at: number = CHUNK_HEADER.bytes; at < this.end; at = this.after(at)) {
      const start = at + RECORD_HEADER.bytes;
      const payload = this.bytes.subarray(start, at + this.sizeAt(at));
      yield { kind: this.kindAt(at), detail: this.detailAt(at), payload, position: this.position + start };
    }
  }

  private matchesChecksum(): boolean {
    const sum = sumOfWords(this.bytes, CHUNK_HEADER.bytes, this.header.used);
    return sum === this.view.getUint32(CHUNK_HEADER.checksum, true);
  }

  private endOfRecords(limit: number): number {
    let at: number = CHUNK_HEADER.bytes;
    while (at + RECORD_HEADER.bytes <= limit) {
      const size = this.sizeAt(at);
      if (size < RECORD_HEADER.bytes || at + paddedTo8(size) > limit) break;
      at = this.after(at);
    }
    return at;
  }
}
