// Sets of bytes, as runs.
import { countLeading } from '../../base/group.js';

/** The start and the end of each run in turn, ascending. No two runs meet. It is flat, since there can be millions. */
export type Runs = readonly number[];

export function* eachRun(runs: Runs): Generator<[start: number, end: number]> {
  for (let at = 0; at < runs.length; at += 2) yield [runs[at] as number, runs[at + 1] as number];
}

/** Appends a run that starts no earlier than the last one does, and joins the two if they meet. */
export function addRun(runs: number[], start: number, end: number): void {
  const lastEnd = runs.at(-1) ?? -Infinity;
  if (start > lastEnd && start < end) runs.push(start, end);
  else if (start <= lastEnd && end > lastEnd) runs[runs.length - 1] = end;
}

export function runOf(start: number, end: number): Runs {
  return start < end ? [start, end] : [];
}

export function bytesIn(runs: Runs): number {
  return runs.reduce((sum, bound, at) => sum + (at % 2 === 0 ? -bound : bound), 0);
}

export function shifted(runs: Runs, by: number): Runs {
  return by === 0 ? runs : runs.map((bound) => bound + by);
}

/** The position of the start of the first run that ends after `offset`. */
export function firstRunPast(runs: Runs, offset: number): number {
  return countLeading(runs, (bound) => bound <= offset) & ~1;
}

export function clipped(runs: Runs, start: number, end: number): Runs {
  const result: number[] = [];
  for (let at = firstRunPast(runs, start); at < runs.length && (runs[at] as number) < end; at += 2)
    addRun(result, Math.max(start, runs[at] as number), Math.min(end, runs[at + 1] as number));
  return result;
}

function combined(a: Runs, b: Runs, keeps: (isInA: boolean, isInB: boolean) => boolean): Runs {
  const result: number[] = [];
  for (let [inA, inB] = [0, 0]; inA < a.length || inB < b.length;) {
    const bound = Math.min(a[inA] ?? Infinity, b[inB] ?? Infinity);
    if (a[inA] === bound) inA++;
    if (b[inB] === bound) inB++;
    if (keeps(inA % 2 === 1, inB % 2 === 1) !== (result.length % 2 === 1)) result.push(bound);
  }
  return result;
}

export function intersection(a: Runs, b: Runs): Runs {
  return combined(a, b, (isInA, isInB) => isInA && isInB);
}

export function without(a: Runs, b: Runs): Runs {
  return combined(a, b, (isInA, isInB) => isInA && !isInB);
}

export function union(all: readonly Runs[]): Runs {
  if (all.length <= 1) return all[0] ?? [];
  const half = all.length >> 1;
  return combined(union(all.slice(0, half)), union(all.slice(half)), (isInA, isInB) => isInA || isInB);
}
