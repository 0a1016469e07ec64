import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import fc from 'fast-check';
import { expect, it } from 'vitest';

import { CHILDREN_PER_NODE, CHUNK_BYTES } from '../../../../sdk/ts/formats/recording/content-format.js';
import { ContentReader } from '../../../../sdk/ts/formats/recording/content-reader.js';
import { ContentWriter } from '../../../../sdk/ts/formats/recording/content-writer.js';
import type { Content } from '../../../../sdk/ts/formats/recording/model.js';
import { HipxError } from '../../../../sdk/ts/base/error.js';
import { scratchDir } from '../../../support/scratch.js';

function noise(size: number, seed = 1): Buffer {
  return Buffer.from(
    new Uint8Array(size).map(() => (seed = (Math.imul(seed, 1103515245) + 12345) | 0) >>> 24),
  );
}

function newStore(budget?: number): {
  path: string;
  add: (bytes: Buffer, earlier?: Content) => Content;
  writer: ContentWriter;
} {
  const path = join(scratchDir(), 'store');
  const writer = new ContentWriter(path, budget);
  return {
    path,
    writer,
    add: (bytes, earlier) =>
      writer.add(bytes.length, (at, length) => bytes.subarray(at, at + length), earlier),
  };
}

function readBack(
  path: string,
  content: Content,
  offset = 0,
  length = content.size - offset,
): Buffer | undefined {
  const [reader, bytes] = [new ContentReader(path), Buffer.alloc(length)];
  try {
    return reader.read(content, offset, bytes) ? bytes : undefined;
  } finally {
    reader.close();
  }
}

it('gives back every version of a buffer that keeps changing, from any offset', () => {
  const size = fc.oneof(
    fc.nat(40),
    fc.integer({ min: CHUNK_BYTES - 3, max: CHUNK_BYTES + 3 }),
    fc.nat(3 * CHUNK_BYTES),
  );
  const edit = fc.tuple(fc.nat(), fc.oneof(fc.nat(9), fc.nat(40_000)), fc.nat(255));
  const property = fc.property(
    size,
    fc.boolean(),
    fc.array(edit, { maxLength: 20, size: 'max' }),
    (length, isZero, edits) => {
      const { path, add, writer } = newStore();
      const bytes = isZero ? Buffer.alloc(length) : noise(length);
      const versions = [{ bytes: Buffer.from(bytes), content: add(bytes), from: 0 }];
      for (const [at, count, value] of edits) {
        const from = at % (length + 1);
        bytes.fill(value, from, Math.min(length, from + count));
        versions.push({ bytes: Buffer.from(bytes), content: add(bytes, versions.at(-1)?.content), from });
      }
      writer.close();
      for (const version of versions) {
        expect(readBack(path, version.content)?.equals(version.bytes)).toBe(true);
        expect(
          readBack(path, version.content, version.from)?.equals(version.bytes.subarray(version.from)),
        ).toBe(true);
        expect(version.content.hash === versions[0]?.content.hash).toBe(
          versions[0]?.bytes.equals(version.bytes),
        );
      }
    },
  );
  fc.assert(property, { seed: 8, numRuns: 60 });
});

it('stores equal contents once, and 1,000 small changes in little more than the buffer', () => {
  const { path, add } = newStore();
  const bytes = noise(4 * CHUNK_BYTES);
  let content = add(bytes);
  const once = statSync(path).size;
  add(bytes);
  expect(statSync(path).size).toBe(once);
  for (let step = 0; step < 1000; step++) {
    bytes.writeUInt32LE(step, 4 * step);
    content = add(bytes, content);
  }
  expect(statSync(path).size).toBeLessThan(1.5 * bytes.length);
  expect(readBack(path, content)?.equals(bytes)).toBe(true);
});

it('streams contents whose tree has several levels', () => {
  const { path, writer } = newStore();
  const size = (CHILDREN_PER_NODE + 1) * CHUNK_BYTES + 5;
  const chunk = Buffer.alloc(CHUNK_BYTES);
  const content = writer.add(
    size,
    (at, length) => (chunk.writeUInt32LE(at / CHUNK_BYTES), chunk.subarray(0, length)),
  );
  for (const index of [0, 1, CHILDREN_PER_NODE - 1, CHILDREN_PER_NODE, CHILDREN_PER_NODE + 1]) {
    expect(readBack(path, content, index * CHUNK_BYTES, 4)?.readUInt32LE()).toBe(index);
  }
});

it('keeps the same hashes, but no more contents, once the budget is spent', () => {
  const bytes = noise(3 * CHUNK_BYTES);
  const { path, add, writer } = newStore(1.5 * CHUNK_BYTES);
  const content = add(bytes);
  expect(content.hash).toBe(newStore().add(bytes).hash);
  expect(writer.chunksOverBudget).toBe(2);
  expect(readBack(path, content, 0, CHUNK_BYTES)?.equals(bytes.subarray(0, CHUNK_BYTES))).toBe(true);
  expect(readBack(path, content)).toBeUndefined();
});

it('gives the right bytes or a clear error from a store that is damaged or cut short', () => {
  const { path, add } = newStore();
  const bytes = Buffer.concat([noise(300), Buffer.alloc(CHUNK_BYTES)]);
  const content = add(bytes.fill(7, 20, 24), add(Buffer.concat([noise(300), Buffer.alloc(CHUNK_BYTES)])));
  const whole = readFileSync(path);
  const property = fc.property(fc.nat(whole.length - 1), fc.nat(255), (at, flip) => {
    const damaged =
      flip % 4 === 0
        ? whole.subarray(0, at)
        : Buffer.from(whole).fill((whole[at] as number) ^ flip, at, at + 1);
    writeFileSync(path, damaged);
    let result: unknown;
    try {
      result = readBack(path, content)?.equals(bytes);
    } catch (error) {
      result = error instanceof HipxError && /damaged/.test(error.message);
    }
    expect(result).toBe(true);
  });
  fc.assert(property, { seed: 8, numRuns: 300 });
});
