import { closeSync, openSync, writeFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';

import { PRIVATE_FILE } from '../../base/files.js';
import { entryOf } from '../../base/group.js';
import {
  bytesPerChild,
  childOf,
  CHUNK_BYTES,
  ENTRY,
  HASH_BYTES,
  hashOf,
  MAGIC,
  nodeOf,
  OFFSET_BYTES,
} from './content-format.js';
import { ContentReader } from './content-reader.js';
import type { ChunkReference, Content } from './model.js';
import { makePatch } from './patch.js';

/** Past this many, the index of stored chunks starts afresh: that costs disk, where going on would cost memory. */
const MAX_INDEXED_CHUNKS = 2 ** 19;
const MAX_PATCH_SHARE = 1 / 4;

/** Gives `length` bytes from `offset` on, which need last only until the next call. Called in ascending order. */
export type ByteSource = (offset: number, length: number) => Uint8Array;

/** A cheaper hash of each whole chunk, by which those that are stored already need not be read. */
export interface Fingerprints {
  readonly now: Buffer;
  /** Those of the earlier contents. */
  readonly earlier?: Buffer;
}

/** How one `add` gets its chunks. */
interface Input {
  readonly source: ByteSource;
  readonly fingerprints?: Fingerprints;
  /** By fingerprint. */
  readonly seen?: Map<string, ChunkReference>;
}

/** Appends to a content store. Whatever `add` has returned is in the file, so a kill loses none of it. */
export class ContentWriter {
  /** How many chunks were over the budget, and have only their hash kept. */
  chunksOverBudget = 0;
  private readonly file: number;
  private readonly reader: ContentReader;
  private end = MAGIC.length;
  private readonly index = new Map<string, number>();
  private readonly entry = Buffer.alloc(ENTRY.size + CHUNK_BYTES);
  private readonly chunk = Buffer.alloc(CHUNK_BYTES);
  private readonly base = Buffer.alloc(CHUNK_BYTES);

  /** `budget` limits the bytes of the chunks that are stored. */
  constructor(
    path: string,
    private budget = Infinity,
  ) {
    this.file = openSync(path, 'wx', PRIVATE_FILE);
    writeFileSync(this.file, MAGIC);
    this.reader = new ContentReader(path);
  }

  /** Chunks that are much like those of `earlier` are stored as differences from them. */
  add(size: number, source: ByteSource, earlier?: Content, fingerprints?: Fingerprints): Content {
    const input = { source, fingerprints, seen: fingerprints && new Map<string, ChunkReference>() };
    return { size, ...this.addTree(0, size, input, earlier?.size === size ? earlier : undefined) };
  }

  /** For what a reader cannot do without, so it does not count against the budget. */
  addAlways(bytes: Uint8Array): Content {
    const { budget } = this;
    this.budget = Infinity;
    try {
      return this.add(bytes.length, (offset, length) => bytes.subarray(offset, offset + length));
    } finally {
      this.budget = budget;
    }
  }

  close(): void {
    this.reader.close();
    closeSync(this.file);
  }

  private addTree(start: number, size: number, input: Input, earlier?: ChunkReference): ChunkReference {
    const { source, fingerprints, seen } = input;
    const own = (all: Buffer | undefined): Buffer | undefined =>
      size % CHUNK_BYTES === 0
        ? all?.subarray((start / CHUNK_BYTES) * HASH_BYTES, ((start + size) / CHUNK_BYTES) * HASH_BYTES)
        : undefined;
    const [now, before] = [own(fingerprints?.now), own(fingerprints?.earlier)];
    if (earlier && before && now?.equals(before)) return { hash: earlier.hash, at: earlier.at };
    if (size <= CHUNK_BYTES) {
      const add = (): ChunkReference => this.addChunk(source(start, size), earlier);
      if (seen && seen.size >= MAX_INDEXED_CHUNKS) seen.clear();
      return seen && now ? entryOf(seen, now.toString('latin1'), add) : add();
    }

    const step = bytesPerChild(size);
    const earlierNode = earlier && this.reader.node(earlier.at, size);
    const children: ChunkReference[] = [];
    for (let offset = 0; offset < size; offset += step) {
      const earlierChild = earlierNode && childOf(earlierNode, children.length);
      children.push(this.addTree(start + offset, Math.min(step, size - offset), input, earlierChild));
    }
    const hash = hashOf(children.map((child) => child.hash).join(''));
    // A chunk could hold the very text that a node's hash is made from.
    const key = `node ${hash}`;
    const at = this.index.get(key) ?? this.append(key, this.encode(nodeOf(children), earlier?.at ?? 0));
    return { hash, at };
  }

  private addChunk(bytes: Uint8Array, earlier?: ChunkReference): ChunkReference {
    const hash = hashOf(bytes);
    const known = hash === earlier?.hash ? earlier.at : this.index.get(hash);
    if (known !== undefined) return { hash, at: known };
    const entry = this.budget > 0 ? this.encode(bytes, earlier?.at ?? 0) : undefined;
    if (!entry || entry.length > this.budget) {
      this.chunksOverBudget++;
      return { hash, at: 0 };
    }
    this.budget -= entry.length;
    return { hash, at: this.append(hash, entry) };
  }

  /**
   * Generation g is a patch on the generation that is g without its lowest set bit, as in Subversion's
   * skip-deltas. So patches stay small, and reading takes a logarithmic number of them.
   */
  private chooseBase(earlier: number): { base: number; generation: number } {
    if (earlier === 0) return { base: 0, generation: 0 };
    let base = earlier;
    let header = this.reader.entryHeader(base);
    const generation = header.generation + 1;
    while (header.generation > (generation & (generation - 1))) {
      base = header.base;
      header = this.reader.entryHeader(base);
    }
    return { base, generation };
  }

  private encode(bytes: Uint8Array, earlier: number): Buffer {
    const { base, generation } = this.chooseBase(earlier);
    const baseBytes = this.base.subarray(0, bytes.length);
    if (base === 0) baseBytes.fill(0);
    else this.reader.decode(base, baseBytes);

    this.chunk.set(bytes);
    const room = this.entry.subarray(ENTRY.size, ENTRY.size + Math.floor(bytes.length * MAX_PATCH_SHARE));
    const patchBytes = makePatch(baseBytes, this.chunk.subarray(0, bytes.length), room);
    const entry = this.entry.subarray(0, ENTRY.size + (patchBytes ?? bytes.length)).fill(0, 0, ENTRY.size);
    if (patchBytes === undefined) {
      entry.set(bytes, ENTRY.size);
    } else {
      entry.writeUInt32LE(generation, ENTRY.generation);
      entry.writeUIntLE(base, ENTRY.base, OFFSET_BYTES);
    }
    entry.writeUInt32LE(entry.length - ENTRY.size, ENTRY.payloadBytes);
    entry.writeUInt32LE(crc32(entry.subarray(ENTRY.payloadBytes)), ENTRY.checksum);
    return entry;
  }

  private append(key: string, entry: Buffer): number {
    const at = this.end;
    writeFileSync(this.file, entry);
    this.end += entry.length;
    if (this.index.size >= MAX_INDEXED_CHUNKS) this.index.clear();
    this.index.set(key, at);
    return at;
  }
}
