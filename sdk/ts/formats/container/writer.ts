// Writes a file of records from Node. Inside a program, runtime/trace does that.
import { closeSync, openSync, writeSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';

import { HipxError } from '../../base/error.js';
import { paddedTo8 } from '../../api/schema.js';
import { PRIVATE_FILE } from '../../base/files.js';
import type { Description } from './description.js';
import {
  CHUNK_HEADER,
  CHUNK_MAGIC,
  DESCRIPTION_LOG,
  FILE_HEADER,
  FILE_MAGIC,
  FORMAT_VERSION,
  MAX_PAYLOAD_BYTES,
  RECORD_HEADER,
  RecordKind,
  sumOfWords,
} from './layout.js';
import { fileNameFor, jobPlace } from './ranks.js';

const RECORD_LOG = 1;
const FLUSH_BYTES = 1 << 16;

/** From Node's pool, since each `Buffer.alloc` takes memory of its own, which is slow to get and to collect. */
const zeroed = (length: number): Buffer => Buffer.allocUnsafe(length).fill(0);

function encodeRecord(kind: number, payload: Uint8Array, detail: number): Buffer {
  if (payload.length > MAX_PAYLOAD_BYTES)
    throw new RangeError(`a record holds at most ${MAX_PAYLOAD_BYTES} bytes, not ${payload.length}`);
  const record = zeroed(RECORD_HEADER.bytes + paddedTo8(payload.length));
  record.writeUInt32LE(RECORD_HEADER.bytes + payload.length);
  record.writeUInt16LE(kind, RECORD_HEADER.kind);
  record.writeUInt16LE(detail, RECORD_HEADER.detail);
  record.set(payload, RECORD_HEADER.bytes);
  return record;
}

function encodeChunk(log: number, sequence: number, records: readonly Buffer[]): Buffer {
  const chunk = Buffer.concat([zeroed(CHUNK_HEADER.bytes), ...records]);
  const used = chunk.length - CHUNK_HEADER.bytes;
  chunk.writeUInt32LE(CHUNK_MAGIC);
  chunk.writeUInt32LE(chunk.length, CHUNK_HEADER.size);
  chunk.writeUInt32LE(log, CHUNK_HEADER.log);
  chunk.writeUInt32LE(used, CHUNK_HEADER.used);
  chunk.writeUInt32LE(sumOfWords(chunk, CHUNK_HEADER.bytes, used), CHUNK_HEADER.checksum);
  chunk.writeUInt32LE(sequence, CHUNK_HEADER.sequence);
  chunk.writeUInt32LE(sumOfWords(chunk, 0, CHUNK_HEADER.used), CHUNK_HEADER.headerSum);
  return chunk;
}

export class TraceFileWriter {
  readonly path: string;
  /** Records that could not be written, and the first reason. Once one is dropped, so are all after it. */
  dropped = 0;
  failure?: string;
  private readonly descriptor: number;
  private length: number = FILE_HEADER.bytes;
  private sequence = 0;
  private waiting: Buffer[] = [];
  private waitingBytes = 0;

  /** Makes a new file in a folder that `prepareDirectory` has seen to. Host and rank are this process's. */
  constructor(directory: string, description: Pick<Description, 'content' | 'pid'> & Partial<Description>) {
    const [host, place] = [hostname(), jobPlace()];
    this.path = join(directory, fileNameFor(place, host, description.pid));
    try {
      this.descriptor = openSync(this.path, 'wx', PRIVATE_FILE);
      this.writeHeader(false);
    } catch (error) {
      throw new HipxError(`cannot create ${this.path}: ${(error as Error).message}`);
    }
    this.describe({ host, rank: place?.rank, ...description });
  }

  /** Adds fields to the description, or replaces them. */
  describe(fields: Partial<Description>): void {
    this.define(RecordKind.Description, Buffer.from(JSON.stringify(fields)));
  }

  /** Writes a record that others refer to, in the log that is read first. */
  define(kind: number, payload: Uint8Array, detail = 0): void {
    this.writeChunk(DESCRIPTION_LOG, [encodeRecord(kind, payload, detail)]);
  }

  /** Copies the payload, which has at most MAX_PAYLOAD_BYTES. It is on disk after the next `flush`. */
  append(kind: number, payload: Uint8Array, detail = 0): void {
    const record = encodeRecord(kind, payload, detail);
    this.waiting.push(record);
    this.waitingBytes += record.length;
    if (this.waitingBytes >= FLUSH_BYTES) this.flush();
  }

  flush(): void {
    if (this.waiting.length > 0) this.writeChunk(RECORD_LOG, this.waiting);
    [this.waiting, this.waitingBytes] = [[], 0];
  }

  /** `finished: false` leaves the file marked incomplete, as after a crash. */
  close({ finished = true } = {}): void {
    this.flush();
    this.attempt(() => this.writeHeader(finished && !this.failure));
    closeSync(this.descriptor);
  }

  private writeChunk(log: number, records: readonly Buffer[]): void {
    if (!this.failure) {
      this.attempt(() => {
        const chunk = encodeChunk(log, this.sequence++, records);
        for (let done = 0; done < chunk.length;)
          done += writeSync(this.descriptor, chunk, done, chunk.length - done, this.length + done);
        this.length += chunk.length;
        this.writeHeader(false);
      });
    }
    if (this.failure) this.dropped += records.length;
  }

  private attempt(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.failure ??= (error as Error).message;
    }
  }

  private writeHeader(finished: boolean): void {
    const header = zeroed(FILE_HEADER.bytes);
    header.set(FILE_MAGIC);
    header.writeUInt32LE(FORMAT_VERSION, FILE_HEADER.version);
    header.writeUInt32LE(FILE_HEADER.bytes, FILE_HEADER.firstChunk);
    header.writeBigUInt64LE(BigInt(this.length), FILE_HEADER.length);
    header.writeBigUInt64LE(BigInt(this.dropped), FILE_HEADER.dropped);
    header.writeUInt32LE(Number(finished), FILE_HEADER.finished);
    writeSync(this.descriptor, header, 0, header.length, 0);
  }
}
