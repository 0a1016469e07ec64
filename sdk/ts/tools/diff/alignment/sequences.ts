// A lane is the work of one stream, or one thread's part of it: an order that two runs can be expected to share.
import { addTo, groupBy } from '../../../base/group.js';
import { type Keyed, Likeness } from './keys.js';

export type Lane = readonly Keyed[];
type LanePair = readonly [a: Lane, b: Lane];

/** A key that more lanes have tells little about them, and would take quadratic time. */
const MAX_LANES_PER_KEY = 16;

/** Lanes with the same keys throughout. Twins are paired in order, or not at all. */
function identical(a: readonly Lane[], b: readonly Lane[], level: number, twins = true): LanePair[] {
  const signature = (lane: Lane): string => lane.map(({ keys }) => keys[level]).join();
  const inB = groupBy(b, signature);
  return [...groupBy(a, signature)].flatMap(([key, lanes]) => {
    const others = inB.get(key) ?? [];
    if (!twins && lanes.length + others.length > 2) return [];
    return lanes.slice(0, others.length).map((lane, index) => [lane, others[index] as Lane] as const);
  });
}

function keyCounts(lane: Lane): Map<number, number> {
  const counts = new Map<number, number>();
  for (const { keys } of lane) for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

/** Every pair that has something telling in common, the most alike first. */
function similar(a: readonly Lane[], b: readonly Lane[]): LanePair[] {
  const holders = new Map<number, [lane: Lane, count: number][]>();
  for (const lane of b) for (const [key, count] of keyCounts(lane)) addTo(holders, key, [lane, count]);

  const candidates = a.flatMap((lane) => {
    const shared = new Map<Lane, number>();
    for (const [key, count] of keyCounts(lane)) {
      const others = holders.get(key) ?? [];
      if (others.length > MAX_LANES_PER_KEY) continue;
      for (const [other, theirs] of others)
        shared.set(other, (shared.get(other) ?? 0) + Math.min(count, theirs));
    }
    return [...shared].map(([other, count]) => ({
      lane,
      other,
      score: count / (lane.length + other.length),
    }));
  });
  return candidates.sort((x, y) => y.score - x.score).map(({ lane, other }) => [lane, other]);
}

/** Pairs lanes by what they did, since their handles and the order of their first use mean nothing. */
export function pairLanes(a: readonly Lane[], b: readonly Lane[]): LanePair[] {
  if (a.length === 1 && b.length === 1) return [[a[0] as Lane, b[0] as Lane]];
  const pairs: LanePair[] = [];
  const taken = new Set<Lane>();
  const free = (lanes: readonly Lane[]): Lane[] => lanes.filter((lane) => !taken.has(lane));
  function take(candidates: readonly LanePair[]): void {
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
