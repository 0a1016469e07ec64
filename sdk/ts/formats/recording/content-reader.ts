import { closeSync, openSync, readSync, readvSync } from 'node:fs';
import { crc32 } from 'node:zlib';

import { HipxError } from '../../base/error.js';
import {
  bytesPerChild,
  childCount,
  childOf,
  CHUNK_BYTES,
  ENTRY,
  MAGIC,
  OFFSET_BYTES,
  REFERENCE_BYTES,
} from './content-format.js';
import type { ChunkReference, Content, ContentSource } from './model.js';
import { applyPatch } from './patch.js';
import { Sparse } from './sparse.js';

const CACHED_NODES = 32;
/** Each step to a base clears a bit of the generation. */
const MAX_PATCH_DEPTH = 33;

export interface EntryHeader {
  readonly payloadBytes: number;
  readonly generation: number;
  readonly base: number;
}

/** Reads a content store in constant memory. The file is opened only once something in it is needed. */
export class ContentReader implements ContentSource {
  private file: number | undefined;
  private readonly nodes = new Map<number, Buffer>();
  private readonly header = Buffer.alloc(ENTRY.size);
  private readonly checkedHeader = this.header.subarray(ENTRY.payloadBytes);
  private readonly partial = Buffer.alloc(CHUNK_BYTES);

  constructor(private readonly path: string) {}

  chunk(content: Content, index: number): ChunkReference {
    if (content instanceof Sparse) return content.chunk(index);
    let reference: ChunkReference = content;
    let { size } = content;
    for (let offset = index * CHUNK_BYTES; size > CHUNK_BYTES;) {
      const step = bytesPerChild(size);
      const child = Math.floor(offset / step);
      reference = childOf(this.node(reference.at, size), child);
      size = Math.min(step, size - child * step);
      offset -= child * step;
    }
    return reference;
  }

  read(content: Content, offset: number, into: Uint8Array): boolean {
    if (content instanceof Sparse) return content.read(offset, into);
    if (offset < 0 || offset + into.length > content.size) throw this.damage(content.at);
    for (let done = 0; done < into.length;) {
      const index = Math.floor((offset + done) / CHUNK_BYTES);
      const { at } = this.chunk(content, index);
      if (at === 0) return false;
      const chunkBytes = Math.min(CHUNK_BYTES, content.size - index * CHUNK_BYTES);
      const start = (offset + done) % CHUNK_BYTES;
      const length = Math.min(chunkBytes - start, into.length - done);
      if (length === chunkBytes) {
        this.decode(at, into.subarray(done, done + length));
      } else {
        this.decode(at, this.partial.subarray(0, chunkBytes));
        this.partial.copy(into, done, start, start + length);
      }
      done += length;
    }
    return true;
  }

  /** The references to the children of a node that covers `size` bytes. */
  node(at: number, size: number): Buffer {
    const length = childCount(size) * REFERENCE_BYTES;
    let node = this.nodes.get(at);
    if (node?.length === length) return node;
    this.decode(at, (node = Buffer.allocUnsafeSlow(length)));
    if (this.nodes.size >= CACHED_NODES) this.nodes.clear();
    this.nodes.set(at, node);
    return node;
  }

  entryHeader(at: number): EntryHeader {
    readSync(this.open(), this.header, 0, ENTRY.size, at);
    return this.parseHeader();
  }

  /** Fills `into`, which has the length of the entry's chunk. */
  decode(at: number, into: Uint8Array): void {
    const patches: Buffer[] = [];
    for (let entry = at; ;) {
      // One call fetches the header and, unless the entry is a patch, the chunk where it is wanted.
      const received = readvSync(this.open(), [this.header, into], entry) - ENTRY.size;
      const { payloadBytes, base } = this.parseHeader();
      if (entry < MAGIC.length || payloadBytes > received) throw this.damage(entry);
      const payload = into.subarray(0, payloadBytes);
      const headerSum = crc32(this.checkedHeader);
      const checksum = payloadBytes > 0 ? crc32(payload, headerSum) : headerSum;
      if (checksum !== this.header.readUInt32LE(ENTRY.checksum)) throw this.damage(entry);
      if (payloadBytes === into.length) break;
      if (patches.unshift(Buffer.from(payload)) > MAX_PATCH_DEPTH) throw this.damage(entry);
      if (base === 0) {
        into.fill(0);
        break;
      }
      entry = base;
    }
    if (!patches.every((patch) => applyPatch(patch, into))) throw this.damage(at);
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
    this.file = undefined;
  }

  private parseHeader(): EntryHeader {
    return {
      payloadBytes: this.header.readUInt32LE(ENTRY.payloadBytes),
      generation: this.header.readUInt32LE(ENTRY.generation),
      base: this.header.readUIntLE(ENTRY.base, OFFSET_BYTES),
    };
  }

  private open(): number {
    if (this.file !== undefined) return this.file;
    const magic = Buffer.alloc(MAGIC.length);
    try {
      this.file = openSync(this.path, 'r');
      readSync(this.file, magic);
    } catch (error) {
      this.close();
      throw new HipxError(`cannot read the recording's contents: ${(error as Error).message}`);
    }
    if (magic.equals(MAGIC)) return this.file;
    this.close();
    throw new HipxError(`${this.path} is damaged, or was written by a later version of hipx`);
  }

  private damage(at: number): HipxError {
    return new HipxError(`${this.path} is damaged or cut short at byte ${at}`);
  }
}
