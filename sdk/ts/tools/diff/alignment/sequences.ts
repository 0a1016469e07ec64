// A sequence is the work of one stream, or of one thread on it. Two runs should agree on the order within it.
import { addTo, groupBy } from '../../../base/group.js';
import { type Keyed, Likeness } from './keys.js';

export type Sequence = readonly Keyed[];
type SequencePair = readonly [a: Sequence, b: Sequence];

/** A key that more sequences have tells little about them, and would take quadratic time. */
const MAX_SEQUENCES_PER_KEY = 16;

/** Sequences with the same keys throughout. Several that are all alike are paired in order, if that is allowed. */
function identical(
  a: readonly Sequence[],
  b: readonly Sequence[],
  level: number,
  allowDuplicates = true,
): SequencePair[] {
  const signature = (sequence: Sequence): string => sequence.map(({ keys }) => keys[level]).join();
  const inB = groupBy(b, signature);
  return [...groupBy(a, signature)].flatMap(([key, sequences]) => {
    const others = inB.get(key) ?? [];
    if (!allowDuplicates && sequences.length + others.length > 2) return [];
    return sequences
      .slice(0, others.length)
      .map((sequence, index) => [sequence, others[index] as Sequence] as const);
  });
}

function keyCounts(sequence: Sequence): Map<number, number> {
  const counts = new Map<number, number>();
  for (const { keys } of sequence) for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

/** Every pair that has a rare key in common, the most alike first. */
function similar(a: readonly Sequence[], b: readonly Sequence[]): SequencePair[] {
  const holders = new Map<number, [sequence: Sequence, count: number][]>();
  for (const sequence of b)
    for (const [key, count] of keyCounts(sequence)) addTo(holders, key, [sequence, count]);

  const candidates = a.flatMap((sequence) => {
    const shared = new Map<Sequence, number>();
    for (const [key, count] of keyCounts(sequence)) {
      const others = holders.get(key) ?? [];
      if (others.length > MAX_SEQUENCES_PER_KEY) continue;
      for (const [other, theirs] of others)
        shared.set(other, (shared.get(other) ?? 0) + Math.min(count, theirs));
    }
    return [...shared].map(([other, count]) => ({
      sequence,
      other,
      score: count / (sequence.length + other.length),
    }));
  });
  return candidates.sort((x, y) => y.score - x.score).map(({ sequence, other }) => [sequence, other]);
}

/** Pairs sequences by what they did, since their handles and the order of their first use mean nothing. */
export function pairSequences(a: readonly Sequence[], b: readonly Sequence[]): SequencePair[] {
  if (a.length === 1 && b.length === 1) return [[a[0] as Sequence, b[0] as Sequence]];
  const pairs: SequencePair[] = [];
  const taken = new Set<Sequence>();
  const free = (sequences: readonly Sequence[]): Sequence[] =>
    sequences.filter((sequence) => !taken.has(sequence));
  function take(candidates: readonly SequencePair[]): void {
    for (const [left, right] of candidates) {
      if (taken.has(left) || taken.has(right)) continue;
      taken.add(left).add(right);
      pairs.push([left, right]);
    }
  }
  // Parameters come first, as the contents of memory that streams share depend on how they were interleaved.
  take(identical(a, b, Likeness.Parameters, false));
  take(identical(free(a), free(b), Likeness.Contents));
  take(similar(free(a), free(b)));
  take(identical(free(a), free(b), Likeness.Parameters));
  take(identical(free(a), free(b), Likeness.Name));
  return pairs;
}
