// Compares two launches that correspond.
import { groupBy } from '../../base/group.js';
import { allocationOf, type Content, gapsIn, isLeftOut, type Launch } from '../../formats/recording/model.js';
import {
  argumentLabel,
  effectOf,
  fieldOf,
  NO_ARGUMENT,
  pointerOf,
  type Region,
  regionsOf,
  runsOfRegion,
} from '../../formats/recording/regions.js';
import { narrowed, type Saved } from '../../formats/recording/memory/touched-spans.js';
import { NOTHING_UNCOVERED } from '../../formats/recording/memory/unwritten.js';
import { clipped, intersection, union } from '../../formats/recording/runs.js';
import { Sparse } from '../../formats/recording/sparse.js';
import { argumentGaps, compareSettings, isTracked } from './arguments.js';
import type { Context } from './context.js';
import type { Side } from '../../formats/recording/memory/cursor.js';
import { type LaunchFinding, type MemoryFinding, setting } from './findings.js';
import { rangesWrittenBy, statesSeenBy } from './interleaving.js';
import { addMismatch, type Mismatch } from '../../formats/recording/memory/mismatch.js';
import type { Run } from './run.js';

/** One run's launch, and the memory behind one of its pointers. */
interface Half {
  readonly run: Run;
  readonly launch: Launch;
  readonly region: Region;
}

type Moment = 'before' | 'after';

/** What a run has of memory that only the other run's kernel touched. */
const UNTOUCHED = -2;

function memoryOf(half: Half): ReturnType<typeof effectOf> {
  if (half.region.effect !== UNTOUCHED) return effectOf(half);
  const nothing = new Sparse(half.region.offset + half.region.length, []);
  return { before: nothing, after: nothing, touched: { read: nothing, written: nothing } };
}

function savedOf(half: Half): Saved | undefined {
  const { before, after, touched } = memoryOf(half);
  if (isLeftOut(before) || isLeftOut(after)) return undefined;
  return { before, after, touched, origin: half.region.offset, source: half.run.recording.contents };
}

function sideOf(half: Half, content: Content): Side {
  const { before, after } = memoryOf(half);
  return {
    content,
    origin: half.region.offset,
    uncovered: half.run.coverage.atLaunch(half.launch, half.region.effect),
    change: isLeftOut(before) || isLeftOut(after) ? undefined : [before, after],
  };
}

function compareMoment(a: Half, b: Half, moment: Moment, context: Context): Mismatch | undefined {
  const { spans, typing, interleaving } = context;
  const [left, right] = [memoryOf(a)[moment], memoryOf(b)[moment]];
  if (isLeftOut(left) || isLeftOut(right)) return undefined;
  if (left.hash === right.hash && a.region.offset === b.region.offset) return undefined;

  const examine = (
    half: Half,
    other: Half,
    content: Content,
  ): { side: Side; written: [number, number][] } => {
    const { launch, region, run } = half;
    const concurrent = interleaving.concurrentWork(launch, region.allocation, run, other.run);
    const alternatives =
      concurrent.length > 0 ? statesSeenBy([launch, ...concurrent], region.allocation) : undefined;
    const written = rangesWrittenBy(concurrent, region.allocation, region.offset);
    return { side: { ...sideOf(half, content), alternatives }, written };
  };
  const [inA, inB] = [examine(a, b, left), examine(b, a, right)];
  const contested = [...inA.written, ...inB.written];
  const type = typing.ofRegion(a.launch, a.region);
  const span = {
    a: inA.side,
    b: inB.side,
    type,
    isOutput: moment === 'after',
    contested: contested.length > 0 ? contested : undefined,
  };

  // If streams that share the allocation ran in another order, only what this kernel changed can be compared.
  const onlyChanged = interleaving.isReordered(a.launch, a.region.allocation);
  const end = Math.min(a.region.length, b.region.length);
  const [savedA, savedB] = [savedOf(a), savedOf(b)];
  if (savedA && savedB && (savedA.touched ?? savedB.touched)) {
    const [x, y] = [runsOfRegion(a.region, type?.size), runsOfRegion(b.region, type?.size)];
    const shared = a.region.own ? clipped(union([x, y]), 0, end) : intersection(x, y);
    const narrow = narrowed(moment, savedA, savedB, shared);
    if (!narrow) return undefined;
    const side = (whole: Side, content: Content): Side =>
      moment === 'before' ? { ...whole, content } : { ...whole, content, uncovered: NOTHING_UNCOVERED };
    return spans.compare({
      ...span,
      ...narrow,
      a: side(span.a, narrow.a),
      b: side(span.b, narrow.b),
      start: -Math.floor(Math.min(a.region.lead, b.region.lead) / (type?.size ?? 1)) * (type?.size ?? 1),
      end,
      onlyChanged: onlyChanged && !(savedA.touched && savedB.touched),
    });
  }
  const mismatch = spans.compare({ ...span, start: 0, end, onlyChanged });
  // Likewise for the memory before the pointer, which the kernel was not given.
  const lead = Math.min(a.region.lead, b.region.lead);
  if (lead === 0) return mismatch;
  const start = (lead % (type?.size ?? 1)) - lead;
  const total = spans.compare({ ...span, start, end: 0, onlyChanged: true });
  addMismatch(total, mismatch);
  return total;
}

/** Each pair of regions once: where arguments alias, under the one through which the kernel may write. */
function pairedRegions(a: Launch, b: Launch, context: Context): [Region, Region][] {
  const [inA, inB] = [regionsOf(a, context.a.recording), regionsOf(b, context.b.recording)];
  const isReadOnly = (region: Region): boolean => pointerOf(a, region)?.isConst === true;
  const pairs = new Map<string, [Region, Region]>();
  for (const left of inA.filter(({ argument }) => argument !== NO_ARGUMENT)) {
    const right = inB.find(({ argument, field }) => argument === left.argument && field === left.field);
    if (!right) continue;
    const key = `${left.allocation} ${left.offset} ${right.allocation} ${right.offset}`;
    const alias = pairs.get(key);
    if (!alias || (isReadOnly(alias[0]) && !isReadOnly(left))) pairs.set(key, [left, right]);
  }
  const [othersInA, othersInB] = [otherRegions(a, inA, context.a), otherRegions(b, inB, context.b)];
  const others = [...new Map([...othersInA, ...othersInB])].map(([key, region]): [Region, Region] => {
    const untouched = { ...region, allocation: UNTOUCHED, effect: UNTOUCHED };
    return [othersInA.get(key) ?? untouched, othersInB.get(key) ?? untouched];
  });
  return [...[...pairs.values()].sort(([x], [y]) => x.argument - y.argument || x.field - y.field), ...others];
}

/** Memory that is no argument's goes by its name, or else by its kind and size; and then by its order. */
function otherRegions(launch: Launch, regions: readonly Region[], { recording }: Run): Map<string, Region> {
  const others = regions.filter(({ argument }) => argument === NO_ARGUMENT);
  const alike = groupBy(
    others.sort((x, y) => x.allocation - y.allocation),
    ({ buffer, allocation, length }) => {
      const { memory, device } = allocationOf(recording, allocation);
      return buffer?.name || `${memory} ${length} ${memory === 'device' && device === launch.device}`;
    },
  );
  return new Map([...alike].flatMap(([key, all]) => all.map((region, order) => [`${order} ${key}`, region])));
}

/** The mapped memory that a launch reaches across a gap, by where that is. Its pointer lies outside it. */
function acrossGaps(launch: Launch, run: Run): Map<string, Half> {
  const halves = launch.effects.flatMap(({ allocation, reach }, effect): [string, Half][] => {
    if (!reach) return [];
    const { argument, field, distance } = reach;
    const length = distance + allocationOf(run.recording, allocation).size;
    const region = { argument, field, allocation, effect, offset: -distance, length, lead: 0 };
    return [[`${argument} ${field} ${distance} ${length}`, { run, launch, region }]];
  });
  return new Map(halves);
}

/** The kernel was not given that memory, so only what it changed there counts. */
function compareAcrossGaps(a: Launch, b: Launch, context: Context, leftOut: Set<string>): MemoryFinding[] {
  const [inA, inB] = [acrossGaps(a, context.a), acrossGaps(b, context.b)];
  for (const [key, half] of [...inA, ...inB]) {
    const { before, after } = effectOf(half);
    if (isLeftOut(before) || isLeftOut(after))
      for (const reason of gapsIn([before, after])) leftOut.add(reason);
    else if (before.hash !== after.hash && !(inA.has(key) && inB.has(key)))
      leftOut.add('a kernel wrote memory that is mapped otherwise in the other run');
  }
  return [...inA].flatMap(([key, left]) => {
    const right = inB.get(key);
    const [x, y] = [effectOf(left).after, right && effectOf(right).after];
    if (!right || !y || isLeftOut(x) || isLeftOut(y)) return [];
    const { argument, allocation, offset, length } = left.region;
    const type = context.typing.ofRegion(a, left.region);
    const start = Math.ceil(-offset / (type?.size ?? 1)) * (type?.size ?? 1);
    const [savedA, savedB] = [savedOf(left), savedOf(right)];
    const isExact = savedA && savedB && (savedA.touched ?? savedB.touched);
    const narrow = isExact ? narrowed('after', savedA, savedB, [start, length]) : { a: x, b: y };
    if (!narrow) return [];
    const span = {
      ...narrow,
      a: sideOf(left, narrow.a),
      b: sideOf(right, narrow.b),
      type,
      start,
      end: length,
    };
    const after = context.spans.compare({ ...span, isOutput: true, onlyChanged: !isExact });
    if (after.count + after.chunks + after.tolerated + after.unknownBytes === 0) return [];
    const allocations = { a: allocation, b: right.region.allocation };
    return [{ argument, field: fieldOf(a, left.region), allocations, before: undefined, after }];
  });
}

export function compareLaunches(a: Launch, b: Launch, context: Context): LaunchFinding {
  const { settings, doubts } = compareSettings(a, b, context);
  const leftOut = new Set([
    ...argumentGaps(a),
    ...argumentGaps(b),
    ...[a, b].flatMap(({ unseen }) => unseen ?? []),
  ]);
  const memory: MemoryFinding[] = [];

  for (const [left, right] of (a.error ?? b.error) ? [] : pairedRegions(a, b, context)) {
    const inA: Half = { run: context.a, launch: a, region: left };
    const inB: Half = { run: context.b, launch: b, region: right };
    const { argument, name } = left;
    const field = fieldOf(a, left);
    if (argument === NO_ARGUMENT && !(isTracked(a) && isTracked(b))) continue;
    // Only one of the runs may have had its buffers declared.
    if (!left.buffer === !right.buffer) {
      const label = argumentLabel(argument, field, name);
      settings.push(...setting(`Bytes behind ${label} differ`, left.length, right.length));
    }
    for (const captured of [inA, inB].map(memoryOf).flatMap(({ before, after }) => [before, after])) {
      if (isLeftOut(captured)) leftOut.add(captured.leftOut);
    }
    if ([inA, inB].some(({ run, region }) => run.unjoinedPieces.has(region.allocation)))
      leftOut.add('an earlier hipx saved only the first of adjacent mapped pieces');
    const before = compareMoment(inA, inB, 'before', context);
    const after = compareMoment(inA, inB, 'after', context);
    const allocations = { a: left.allocation, b: right.allocation };
    if (before ?? after) memory.push({ argument, field, name, allocations, before, after });
  }
  memory.push(...compareAcrossGaps(a, b, context, leftOut));
  return { kind: 'launch', a, b, settings, doubts, memory, leftOut: [...leftOut] };
}
