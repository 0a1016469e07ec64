// The bytes that a kernel read and wrote in one allocation, as they are stored.
import type { ByteSource, ContentWriter } from './content-writer.js';
import type { Content, ContentSource, Effect, Part, TouchedEffect } from './model.js';
import { addRun, bytesIn, eachRun, type Runs } from './runs.js';
import { encodeRuns, Sparse } from './sparse.js';

/** A run this long is a part by itself, so that it is stored only once whatever is touched around it. */
const LONG_RUN_BYTES = 2 ** 20;
/** The distances within a part have 32 bits. */
const MAX_PART_BYTES = 2 ** 30;

/** Divides runs into those of parts. No part reaches across one of the ascending `cuts`. */
export function partsOf(runs: Runs, cuts: readonly number[]): Runs[] {
  const parts: number[][] = [];
  let [nextCut, limit] = [0, -Infinity];
  for (const [first, last] of eachRun(runs)) {
    for (let start = first, end = start; start < last; start = end) {
      while ((cuts[nextCut] ?? Infinity) <= start) nextCut++;
      const cut = cuts[nextCut] ?? Infinity;
      end = Math.min(last, cut);
      const isLong = end - start >= LONG_RUN_BYTES;
      if (isLong || end > limit) {
        parts.push([]);
        limit = isLong ? -Infinity : Math.min(cut, start + MAX_PART_BYTES);
      }
      addRun(parts.at(-1) as number[], start, end);
    }
  }
  return parts;
}

/** `data` gives the bytes of the runs, end to end. They are stored as differences from `earlier` if that is like them. */
export function storePart(store: ContentWriter, runs: Runs, data: ByteSource, earlier?: Content): Part {
  const offset = runs[0] as number;
  return {
    offset,
    length: (runs.at(-1) as number) - offset,
    runs: runs.length > 2 ? store.addAlways(encodeRuns(runs)) : undefined,
    data: store.add(bytesIn(runs), data, earlier),
  };
}

/** `size` is that of its allocation. */
export function effectFrom(stored: TouchedEffect, size: number, source: ContentSource): Effect {
  const { allocation, reach, buffers } = stored;
  const read = stored.read.map((part) => ({ ...part, source }));
  const written = stored.written.map((part) => ({ ...part, source }));
  const overwritten = written.map((part) => ({ ...part, data: part.overwritten }));
  return {
    allocation,
    reach,
    buffers,
    before: new Sparse(size, [...read, ...overwritten]),
    after: new Sparse(size, [...read, ...written]),
    touched: { read: new Sparse(size, read), written: new Sparse(size, written) },
  };
}
