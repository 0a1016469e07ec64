// The layout of a recording's content store. docs/recording.md describes it.
import { hash as digest } from 'node:crypto';

import type { ChunkReference } from './model.js';

export const MAGIC = Buffer.from('HIPXDATA\x01\0\0\0', 'latin1');

export const CHUNK_BYTES = 64 * 1024;
export const HASH_BYTES = 16;
export const REFERENCE_BYTES = HASH_BYTES + 8;
export const CHILDREN_PER_NODE = 2048;

/** Offsets in the header of an entry. The checksum covers all that follows it. */
export const ENTRY = { checksum: 0, payloadBytes: 4, generation: 8, base: 12, size: 20 } as const;

/** Offsets fit in 48 bits; the two bytes after them are zero. */
export const OFFSET_BYTES = 6;

export function hashOf(data: Uint8Array | string): string {
  return digest('sha256', data).slice(0, 2 * HASH_BYTES);
}

/** How many bytes each child of a node covers, if the node covers `size`. */
export function bytesPerChild(size: number): number {
  let bytes = CHUNK_BYTES;
  while (bytes * CHILDREN_PER_NODE < size) bytes *= CHILDREN_PER_NODE;
  return bytes;
}

export function childCount(size: number): number {
  return Math.ceil(size / bytesPerChild(size));
}

export function childOf(node: Buffer, index: number): ChunkReference {
  const at = index * REFERENCE_BYTES;
  return {
    hash: node.toString('hex', at, at + HASH_BYTES),
    at: node.readUIntLE(at + HASH_BYTES, OFFSET_BYTES),
  };
}

export function nodeOf(children: readonly ChunkReference[]): Buffer {
  const node = Buffer.alloc(children.length * REFERENCE_BYTES);
  for (const [index, { hash, at }] of children.entries()) {
    node.write(hash, index * REFERENCE_BYTES, 'hex');
    node.writeUIntLE(at, index * REFERENCE_BYTES + HASH_BYTES, OFFSET_BYTES);
  }
  return node;
}
