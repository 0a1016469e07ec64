// Decides which launch, copy or fill of one run is which of the other.
import { groupBy } from '../../../base/group.js';
import { isWork, type Recording, type Work } from '../../../formats/recording/model.js';
import { type Keyed, KeyMaker, Likeness } from './keys.js';
import { type Sequence, pairSequences } from './sequences.js';
import { commonSubsequence, type Match } from './subsequence.js';

const KINDS = ['launch', 'copy', 'fill'] as const;

/** Each operation of either run that has a counterpart, to that counterpart. */
export type Partners = ReadonlyMap<Work, Work>;

/** Matches by the key of `level`, and what lies between those matches by coarser keys. */
function matchFrom(a: Sequence, b: Sequence, level: number): Match[] {
  if (a.length === 0 || b.length === 0) return [];
  const keysOf = (sequence: Sequence): number[] => sequence.map(({ keys }) => keys[level] as number);
  const anchors = commonSubsequence(keysOf(a), keysOf(b));
  if (level === Likeness.Name) return anchors;

  const matches: Match[] = [];
  let [left, right] = [0, 0];
  for (const anchor of [...anchors, [a.length, b.length] as const]) {
    if (anchor[0] > left && anchor[1] > right) {
      const between = matchFrom(a.slice(left, anchor[0]), b.slice(right, anchor[1]), level + 1);
      for (const [x, y] of between) matches.push([left + x, right + y]);
    }
    matches.push(anchor);
    [left, right] = [anchor[0] + 1, anchor[1] + 1];
  }
  return matches.slice(0, -1);
}

/**
 * Finer keys tell which of many like launches is the extra one. But they can also match a faulty step with a
 * later step that happens to hold the same values, so they count only if they lose no match.
 */
function matchInOrder(a: Sequence, b: Sequence): Match[] {
  const byName = matchFrom(a, b, Likeness.Name);
  if (byName.length === a.length && byName.length === b.length) return byName;
  for (const level of [Likeness.Contents, Likeness.Parameters]) {
    const matches = matchFrom(a, b, level);
    if (matches.length >= byName.length) return matches;
  }
  return byName;
}

type Pair = readonly [a: Keyed, b: Keyed];

function pairsBy(sequenceOf: (work: Work) => string, a: Sequence, b: Sequence): Pair[] {
  const sequences = (items: Sequence): Sequence[] => [
    ...groupBy(items, ({ work }) => sequenceOf(work)).values(),
  ];
  const pairs: Pair[] = [];
  const paired = new Set<Keyed>();
  // What is left at the end may have gone to another stream or thread.
  for (const [sequenceA, sequenceB] of [...pairSequences(sequences(a), sequences(b)), [a, b] as const]) {
    for (const kind of KINDS) {
      const isOpen = (item: Keyed): boolean => item.work.kind === kind && !paired.has(item);
      const [left, right] = [sequenceA.filter(isOpen), sequenceB.filter(isOpen)];
      for (const [x, y] of matchInOrder(left, right)) {
        const pair = [left[x] as Keyed, right[y] as Keyed] as const;
        pairs.push(pair);
        paired.add(pair[0]).add(pair[1]);
      }
    }
  }
  return pairs;
}

function agreement(pairs: readonly Pair[]): number {
  return pairs.reduce((sum, [a, b]) => sum + a.keys.filter((key, level) => key === b.keys[level]).length, 0);
}

/** Place by place, if one run stopped early and did the same so far. Its sequences are then too short to tell apart. */
function pairsAsPrefix(a: Sequence, b: Sequence): Pair[] | undefined {
  if (a.length === b.length) return undefined;
  const pairs = a.slice(0, b.length).map((item, index): Pair => [item, b[index] as Keyed]);
  const isAlike = ([x, y]: Pair): boolean =>
    x.work.stream === y.work.stream && x.keys[Likeness.Parameters] === y.keys[Likeness.Parameters];
  return pairs.every(isAlike) ? pairs : undefined;
}

export function align(a: Recording, b: Recording): Partners {
  const maker = new KeyMaker();
  const keyed = (recording: Recording): Keyed[] =>
    recording.operations.filter(isWork).map((work) => maker.keyed(work, recording));
  const [inA, inB] = [keyed(a), keyed(b)];

  // Threads that share a stream may each do their own work, in any order, or take turns at one job, as a pool does.
  let pairs = pairsBy(({ stream, thread }) => `${stream} ${thread}`, inA, inB);
  if ([inA, inB].some((items) => items.some(({ work }) => work.thread !== items[0]?.work.thread))) {
    const byStream = pairsBy(({ stream }) => `${stream}`, inA, inB);
    if (agreement(byStream) > agreement(pairs)) pairs = byStream;
  }
  const asPrefix = pairsAsPrefix(inA, inB);
  if (asPrefix && agreement(asPrefix) >= agreement(pairs)) pairs = asPrefix;
  const partners = new Map<Work, Work>();
  for (const [left, right] of pairs) partners.set(left.work, right.work).set(right.work, left.work);
  return partners;
}
