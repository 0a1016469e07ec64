// A long common subsequence in near-linear time.
import { createRequire } from 'node:module';

import type library from '@jest/diff-sequences';

// The package's default export is another thing in each module system, and hipx is built for both.
const { default: diffSequences } = createRequire(import.meta.url)('@jest/diff-sequences') as typeof library;

/** Positions in the two sequences. */
export type Match = readonly [a: number, b: number];

const COMPARISONS_PER_ITEM = 32;
const FREE_COMPARISONS = 4096;
const WINDOW = 128;

class OverBudget extends Error {}

/** Myers's algorithm, which finds the longest, but takes time with the square of the differences. */
function longest(a: readonly number[], b: readonly number[], budget: number): Match[] | undefined {
  const matches: Match[] = [];
  try {
    diffSequences(
      a.length,
      b.length,
      (left, right) => {
        if (--budget < 0) throw new OverBudget();
        return a[left] === b[right];
      },
      (count, left, right) => {
        for (let step = 0; step < count; step++) matches.push([left + step, right + step]);
      },
    );
    return matches;
  } catch (error) {
    if (error instanceof OverBudget) return undefined;
    throw error;
  }
}

/** Matches a window at a time, and trusts only the first half of each, where its edge has done no harm. */
function byWindows(a: readonly number[], b: readonly number[]): Match[] {
  const matches: Match[] = [];
  for (let [left, right] = [0, 0]; left < a.length && right < b.length;) {
    const found = longest(a.slice(left, left + WINDOW), b.slice(right, right + WINDOW), Infinity) ?? [];
    const trusted = found.filter(([x, y], index) => index === 0 || Math.max(x, y) < WINDOW / 2);
    for (const [x, y] of trusted) matches.push([left + x, right + y]);
    const last = trusted.at(-1);
    if (last) [left, right] = [left + last[0] + 1, right + last[1] + 1];
    else if (a.length - left > b.length - right) left += WINDOW;
    else right += WINDOW;
  }
  return matches;
}

function positionsShared(keys: readonly number[], others: readonly number[]): number[] {
  const shared = new Set(others);
  return [...keys.keys()].filter((position) => shared.has(keys[position] as number));
}

export function commonSubsequence(a: readonly number[], b: readonly number[]): Match[] {
  const [inA, inB] = [positionsShared(a, b), positionsShared(b, a)];
  const left = inA.map((position) => a[position] as number);
  const right = inB.map((position) => b[position] as number);
  const budget = FREE_COMPARISONS + COMPARISONS_PER_ITEM * (left.length + right.length);
  const matches = longest(left, right, budget) ?? byWindows(left, right);
  return matches.map(([x, y]) => [inA[x] as number, inB[y] as number]);
}
