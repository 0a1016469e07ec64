// Reads one file of a trace or a recording, a chunk at a time.
import { constants, fstatSync, readSync } from 'node:fs';

import { withFile } from '../../base/files.js';
import { HipxError } from '../../base/error.js';
import { Chunk, parseChunkHeader, type RawRecord } from './chunk.js';
import { checkedDescription, type Description } from './description.js';
import {
  CHUNK_HEADER,
  ChunkRole,
  DESCRIPTION_LOG,
  FILE_HEADER,
  FILE_MAGIC,
  FORMAT_VERSION,
  RecordKind,
} from './layout.js';

const SEARCH_BYTES = 1 << 16;
const SCRATCH_BYTES = 1 << 17;
const MAX_PROBLEMS = 8;

/** One writer's chunks, by their positions in the file. */
export interface Log {
  readonly id: number;
  readonly sealed: number[];
  open?: number;
  inFlight?: number;
}

function readAt(descriptor: number, position: number, length: number, into?: Buffer): Buffer {
  const bytes = into && into.length >= length ? into : Buffer.allocUnsafeSlow(length);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, position));
}

export class TraceFile {
  readonly logs = new Map<number, Log>();
  /** The damage that has been found so far. Reading goes on after it. */
  readonly problems = new Set<string>();
  readonly description: Description;
  size = 0;
  /** Where the chunks end that `logs` knows of. */
  indexedTo = 0;
  /** By the writer's own account. Whatever lies past it is a write that did not finish. */
  private length = 0;
  private header: Buffer = Buffer.alloc(0);

  /** Throws if it is no trace file. */
  constructor(readonly path: string) {
    this.refresh();
    this.description = this.readDescription();
  }

  /** Its writer ended in good order. */
  get finished(): boolean {
    return this.header.readUInt32LE(FILE_HEADER.finished) === 1;
  }

  /** Something was missed that its description does not name. */
  get hasUnnamedGaps(): boolean {
    return this.header.readUInt32LE(FILE_HEADER.hasUnnamedGaps) !== 0;
  }

  /** Records that were made but could not be written. */
  get dropped(): number {
    return Number(this.header.readBigUInt64LE(FILE_HEADER.dropped));
  }

  /** Pieces of device work that had not finished when tracing stopped. */
  get missing(): number {
    return Number(this.header.readBigUInt64LE(FILE_HEADER.missing));
  }

  /** Takes in the chunks that a running writer has added. */
  refresh(): void {
    this.withDescriptor((descriptor) => {
      this.readHeader(descriptor);
      this.size = fstatSync(descriptor).size;
      const length = (this.length = Number(this.header.readBigUInt64LE(FILE_HEADER.length)));
      if (length > this.size) this.report(`it is cut short: ${this.size} of ${length} bytes are there`);
      this.index(descriptor, this.finished ? this.size : Math.min(length, this.size));
    });
  }

  /** Every record that is whole, log by log, without the calls in flight. */
  *records(): Generator<RawRecord> {
    for (const log of this.logs.values()) {
      for (const chunk of this.chunksOf(log)) yield* chunk.records();
    }
  }

  /** A log's chunks in order. If they are `transient`, each is valid only until the next is read. */
  *chunksOf(log: Log | undefined, transient = false): Generator<Chunk, undefined> {
    let scratch: Buffer | undefined;
    let lastSequence = -1;
    for (const position of log?.sealed ?? []) {
      const chunk = this.readChunk(position, scratch);
      // Another thread was writing it as the process exited. Its records are still in the open chunk.
      if (!chunk?.isWhole && position >= this.length) continue;
      if (chunk?.isWhole) lastSequence = chunk.header.sequence;
      else this.reportDamageAt(position);
      if (!chunk) continue;
      if (transient) scratch ??= Buffer.allocUnsafeSlow(SCRATCH_BYTES);
      yield chunk;
    }
    if (log?.open === undefined) return;
    const open = this.readChunk(log.open, scratch);
    if (!open?.isWhole) this.reportDamageAt(log.open);
    // A writer that died just after sealing a copy leaves the same records twice.
    if (open && open.header.sequence !== lastSequence) yield open;
  }

  readChunk(position: number, scratch?: Buffer): Chunk | undefined {
    return this.withDescriptor((descriptor) => {
      const first = parseChunkHeader(readAt(descriptor, position, CHUNK_HEADER.bytes));
      if (!first || position >= this.size) return undefined;
      const length = Math.min(CHUNK_HEADER.bytes + first.used, first.size, this.size - position);
      const bytes = readAt(descriptor, position, length, scratch);
      const header = parseChunkHeader(bytes);
      return header && new Chunk(header, bytes, position);
    });
  }

  report(problem: string): void {
    if (this.problems.size < MAX_PROBLEMS) this.problems.add(problem);
  }

  private reportDamageAt(position: number): void {
    this.report(`the chunk at byte ${position} is damaged`);
  }

  // No descriptor is kept, as a cluster's trace has more files than a process may have open.
  private withDescriptor<T>(use: (descriptor: number) => T): T {
    try {
      return withFile(this.path, constants.O_RDONLY | constants.O_NONBLOCK, use);
    } catch (error) {
      if (!(error instanceof Error && 'syscall' in error)) throw error;
      throw new HipxError(`cannot read ${this.path}: ${error.message}`);
    }
  }

  private readHeader(descriptor: number): void {
    const header = readAt(descriptor, 0, FILE_HEADER.bytes);
    if (!FILE_MAGIC.subarray(0, header.length).equals(header.subarray(0, FILE_MAGIC.length)))
      throw new HipxError(`${this.path} is not a hipx trace`);
    if (header.length < FILE_HEADER.bytes)
      throw new HipxError(`${this.path} is cut short: its ${header.length} bytes hold no whole header`);
    const version = header.readUInt32LE(FILE_HEADER.version);
    if (version !== FORMAT_VERSION) {
      throw new HipxError(
        `${this.path} has format version ${version}, and this hipx reads ${FORMAT_VERSION}: it is damaged, or needs a newer hipx`,
      );
    }
    this.header = header;
    this.indexedTo ||= Math.max(FILE_HEADER.bytes, header.readUInt32LE(FILE_HEADER.firstChunk));
  }

  private index(descriptor: number, end: number): void {
    const scratch = Buffer.alloc(CHUNK_HEADER.bytes);
    while (this.indexedTo < end) {
      const position = this.indexedTo;
      const header = parseChunkHeader(readAt(descriptor, position, scratch.length, scratch));
      if (!header) {
        this.indexedTo = findChunk(descriptor, position, end);
        this.report(`bytes ${position} to ${this.indexedTo} are damaged`);
        continue;
      }
      const log = this.logs.get(header.log) ?? { id: header.log, sealed: [] };
      this.logs.set(header.log, log);
      if (header.role === ChunkRole.Sealed) log.sealed.push(position);
      else if (header.role === ChunkRole.Open) log.open = position;
      else if (header.role === ChunkRole.InFlight) log.inFlight = position;
      this.indexedTo += header.size;
    }
  }

  private readDescription(): Description {
    let fields = {};
    for (const chunk of this.chunksOf(this.logs.get(DESCRIPTION_LOG))) {
      for (const { kind, payload, position } of chunk.records()) {
        if (kind !== RecordKind.Description) continue;
        try {
          fields = { ...fields, ...(JSON.parse(payload.toString()) as object) };
        } catch {
          this.report(`the description at byte ${position} is damaged`);
        }
      }
    }
    return checkedDescription(fields);
  }
}

/** The position of the first chunk after `from`, or `end`. */
function findChunk(descriptor: number, from: number, end: number): number {
  const scratch = Buffer.alloc(SEARCH_BYTES + CHUNK_HEADER.bytes);
  for (let start = from - (from % 8) + 8; start < end; start += SEARCH_BYTES) {
    const bytes = readAt(descriptor, start, scratch.length, scratch);
    for (let at = 0; at < SEARCH_BYTES; at += 8) {
      if (parseChunkHeader(bytes, at)) return Math.min(start + at, end);
    }
  }
  return end;
}
