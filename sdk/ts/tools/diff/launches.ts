// Compares two launches that correspond.
import { allocationOf, type Content, gapsIn, isLeftOut, type Launch } from '../../formats/recording/model.js';
import {
  argumentLabel,
  effectOf,
  fieldOf,
  pointerOf,
  type Region,
  regionsOf,
} from '../../formats/recording/regions.js';
import { argumentGaps, compareSettings } from './arguments.js';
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

function sideOf(half: Half, content: Content): Side {
  const { before, after } = effectOf(half);
  return {
    content,
    origin: half.region.offset,
    uncovered: half.run.coverage.atLaunch(half.launch, half.region.effect),
    change: isLeftOut(before) || isLeftOut(after) ? undefined : [before, after],
  };
}

function compareMoment(a: Half, b: Half, moment: Moment, context: Context): Mismatch | undefined {
  const { spans, typing, interleaving } = context;
  const [left, right] = [effectOf(a)[moment], effectOf(b)[moment]];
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
  const inB = regionsOf(b, context.b.recording);
  const isReadOnly = (region: Region): boolean => pointerOf(a, region)?.isConst === true;
  const pairs = new Map<string, [Region, Region]>();
  for (const left of regionsOf(a, context.a.recording)) {
    const right = inB.find(({ argument, field }) => argument === left.argument && field === left.field);
    if (!right) continue;
    const key = `${left.allocation} ${left.offset} ${right.allocation} ${right.offset}`;
    const alias = pairs.get(key);
    if (!alias || (isReadOnly(alias[0]) && !isReadOnly(left))) pairs.set(key, [left, right]);
  }
  return [...pairs.values()].sort(([x], [y]) => x.argument - y.argument || x.field - y.field);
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
    const span = { a: sideOf(left, x), b: sideOf(right, y), type, start, end: length };
    const after = context.spans.compare({ ...span, isOutput: true, onlyChanged: true });
    if (after.count + after.chunks + after.tolerated + after.unknownBytes === 0) return [];
    const allocations = { a: allocation, b: right.region.allocation };
    return [{ argument, field: fieldOf(a, left.region), allocations, before: undefined, after }];
  });
}

export function compareLaunches(a: Launch, b: Launch, context: Context): LaunchFinding {
  const { settings, doubts } = compareSettings(a, b, context);
  const leftOut = new Set([...argumentGaps(a), ...argumentGaps(b)]);
  const memory: MemoryFinding[] = [];

  for (const [left, right] of (a.error ?? b.error) ? [] : pairedRegions(a, b, context)) {
    const inA: Half = { run: context.a, launch: a, region: left };
    const inB: Half = { run: context.b, launch: b, region: right };
    const { argument } = left;
    const field = fieldOf(a, left);
    settings.push(
      ...setting(`Bytes behind ${argumentLabel(argument, field)} differ`, left.length, right.length),
    );
    for (const captured of [inA, inB].map(effectOf).flatMap(({ before, after }) => [before, after])) {
      if (isLeftOut(captured)) leftOut.add(captured.leftOut);
    }
    if ([inA, inB].some(({ run, region }) => run.unjoinedPieces.has(region.allocation)))
      leftOut.add('an earlier hipx saved only the first of adjacent mapped pieces');
    const before = compareMoment(inA, inB, 'before', context);
    const after = compareMoment(inA, inB, 'after', context);
    const allocations = { a: left.allocation, b: right.allocation };
    if (before ?? after) memory.push({ argument, field, allocations, before, after });
  }
  memory.push(...compareAcrossGaps(a, b, context, leftOut));
  return { kind: 'launch', a, b, settings, doubts, memory, leftOut: [...leftOut] };
}
