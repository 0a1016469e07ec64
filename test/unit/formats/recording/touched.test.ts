import { join } from 'node:path';

import fc from 'fast-check';
import { expect, it } from 'vitest';

import { CHUNK_BYTES, hashOf } from '../../../../sdk/ts/formats/recording/content-format.js';
import { ContentReader } from '../../../../sdk/ts/formats/recording/content-reader.js';
import { ContentWriter } from '../../../../sdk/ts/formats/recording/content-writer.js';
import type { Content, Part } from '../../../../sdk/ts/formats/recording/model.js';
import {
  addRun,
  intersection,
  type Runs,
  union,
  without,
} from '../../../../sdk/ts/formats/recording/runs.js';
import { effectFrom, partsOf, storePart } from '../../../../sdk/ts/formats/recording/touched.js';
import { scratchDir } from '../../../support/scratch.js';

const SIZE = 96;
const options = { seed: 1, numRuns: 200 };
const masks = fc.array(fc.boolean(), { minLength: SIZE, maxLength: SIZE });
const memories = fc.uint8Array({ minLength: SIZE, maxLength: SIZE });

function runsOf(mask: readonly boolean[]): Runs {
  const runs: number[] = [];
  for (const [at, isSet] of mask.entries()) if (isSet) addRun(runs, at, at + 1);
  return runs;
}

it('combines runs as it would their bytes', () => {
  fc.assert(
    fc.property(masks, masks, (a, b) => {
      const each = (keeps: (x: boolean, y: boolean) => boolean): Runs =>
        runsOf(a.map((x, at) => keeps(x, b[at] ?? false)));
      expect(union([runsOf(a), runsOf(b)])).toEqual(each((x, y) => x || y));
      expect(intersection(runsOf(a), runsOf(b))).toEqual(each((x, y) => x && y));
      expect(without(runsOf(a), runsOf(b))).toEqual(each((x, y) => x && !y));
    }),
    options,
  );
});

it('gives back the bytes that a kernel touched, and no others, however they are cut into parts', () => {
  const path = join(scratchDir(), 'store');
  const [writer, reader] = [new ContentWriter(path), new ContentReader(path)];
  const cutLists = fc.array(fc.nat(SIZE)).map((cuts) => cuts.sort((a, b) => a - b));
  fc.assert(
    fc.property(
      masks,
      masks,
      memories,
      memories,
      cutLists,
      fc.nat(SIZE),
      (read, written, old, fresh, cuts, from) => {
        const store = (runs: Runs, memory: Uint8Array): Part => {
          const packed = memory.filter((_, at) => intersection(runs, [at, at + 1]).length > 0);
          return storePart(writer, runs, (offset, length) => packed.subarray(offset, offset + length));
        };
        const stored = {
          allocation: 0,
          read: partsOf(runsOf(read), cuts).map((runs) => store(runs, old)),
          written: partsOf(runsOf(written), cuts).map((runs) => ({
            ...store(runs, fresh),
            overwritten: store(runs, old).data,
          })),
        };
        const { before, after, touched } = effectFrom(stored, SIZE, reader);
        const bytesOf = (content: unknown): Uint8Array => {
          const bytes = new Uint8Array(SIZE - from).fill(1);
          reader.read(content as Content, from, bytes);
          return bytes;
        };
        const known = old.map((byte, at) => (read[at] || written[at] ? byte : 0));
        expect([touched?.read.runs(), touched?.written.runs()]).toEqual([runsOf(read), runsOf(written)]);
        expect(bytesOf(before)).toEqual(known.subarray(from));
        expect(bytesOf(after)).toEqual(
          known.map((byte, at) => (written[at] ? (fresh[at] ?? 0) : byte)).subarray(from),
        );
      },
    ),
    options,
  );
});

it('reads only the chunks whose fingerprints are new, and gives the hash of the whole', () => {
  const writer = new ContentWriter(join(scratchDir(), 'store'));
  const bytes = Buffer.alloc(5 * CHUNK_BYTES + 10);
  const asked: number[] = [];
  const source = (offset: number, length: number): Buffer => (
    asked.push(offset / CHUNK_BYTES),
    bytes.subarray(offset, offset + length)
  );
  const fingerprints = (): Buffer =>
    Buffer.from(
      [0, 1, 2, 3, 4]
        .map((chunk) => hashOf(bytes.subarray(chunk * CHUNK_BYTES, (chunk + 1) * CHUNK_BYTES)))
        .join(''),
      'hex',
    );
  const earlier = fingerprints();
  const first = writer.add(bytes.length, source, undefined, { now: earlier });
  bytes[3 * CHUNK_BYTES] = bytes[5 * CHUNK_BYTES] = 1;
  const second = writer.add(bytes.length, source, first, { now: fingerprints(), earlier });
  expect(asked).toEqual([0, 5, 3, 5]);
  expect(second).toEqual(writer.add(bytes.length, source));
});
