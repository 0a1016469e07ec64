// Compares two launches that correspond.
import { groupBy } from '../../base/group.js';
import { allocationOf, type Content, gapsIn, isLeftOut, type Launch } from '../../formats/recording/model.js';
import {
  effectOf,
  fieldOf,
  mayWrite,
  NO_ARGUMENT,
  pointerOf,
  type Region,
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
import { addMismatch, differs, type Mismatch } from '../../formats/recording/memory/mismatch.js';
import type { Run } from './run.js';
import { regionsOfBoth } from './struct-pointers.js';
import { labelOf, nameOf } from './wording.js';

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

/** The output is what is there afterwards, in the elements that the kernel changed in either run. */
function compareMoment(a: Half, b: Half, when: Moment | 'output', context: Context): Mismatch | undefined {
  const { spans, typing, interleaving } = context;
  const moment = when === 'before' ? when : 'after';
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
  const type = typing.ofRegions(a, b);
  const span = {
    a: inA.side,
    b: inB.side,
    type,
    isOutput: moment === 'after',
    contested: contested.length > 0 ? contested : undefined,
  };

  // If streams that share the allocation ran in another order, only what this kernel changed can be compared.
  const onlyChanged = when === 'output' || interleaving.isReordered(a.launch, a.region.allocation);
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
      onlyChanged: when === 'output' || (onlyChanged && !(savedA.touched && savedB.touched)),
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
  const [inA, inB] = regionsOfBoth([a, b], [context.a.recording, context.b.recording]);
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
    const type = context.typing.ofRegions(left, right);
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
    const origins = { a: offset, b: right.region.offset };
    return [{ argument, field: fieldOf(a, left.region), allocations, origins, after, output: after }];
  });
}

/** Whether it wrote beyond the first `length` bytes of its region. */
function writesPast(half: Half, length: number): boolean {
  const { offset, length: own } = half.region;
  return own > length && mayWrite(memoryOf(half), offset + length, offset + own);
}

function gapsBehind(halves: readonly Half[]): string[] {
  const states = halves.map(memoryOf).flatMap(({ before, after }) => [before, after]);
  const isInPieces = halves.some(({ run, region }) => run.unjoinedPieces.has(region.allocation));
  return [
    ...states.flatMap((captured) => (isLeftOut(captured) ? captured.leftOut : [])),
    ...(isInPieces ? ['an earlier hipx saved only the first of adjacent mapped pieces'] : []),
  ];
}

function compareHalves(a: Half, b: Half, context: Context): Omit<MemoryFinding, 'argument'> {
  const before = compareMoment(a, b, 'before', context);
  const after = compareMoment(a, b, 'after', context);
  // Where it is not known what the kernel wrote, a differing input that it left alone is still there afterwards.
  const mayBeInput = differs(before) && differs(after) && ![a, b].every(({ launch }) => isTracked(launch));
  return {
    allocations: { a: a.region.allocation, b: b.region.allocation },
    origins: { a: a.region.offset, b: b.region.offset },
    before,
    after,
    output: mayBeInput ? compareMoment(a, b, 'output', context) : after,
  };
}

export function compareLaunches(a: Launch, b: Launch, context: Context): LaunchFinding {
  const { ignoring } = context;
  const told = compareSettings(a, b, context);
  const settings = [...told.settings];
  let { endsOtherwise } = told;
  const leftOut = new Set([a, b].flatMap((each) => [argumentGaps(each, context), each.unseen ?? []].flat()));
  const found: MemoryFinding[] = [];

  for (const [left, right] of (a.error ?? b.error) ? [] : pairedRegions(a, b, context)) {
    const inA: Half = { run: context.a, launch: a, region: left };
    const inB: Half = { run: context.b, launch: b, region: right };
    const { argument } = left;
    const part = { argument, field: fieldOf(a, left), name: nameOf(a, left) ?? nameOf(b, right) };
    const counts = !ignoring.has(a, part);
    if (argument === NO_ARGUMENT && !(isTracked(a) && isTracked(b))) continue;
    // Only one of the runs may have had its buffers declared.
    if (counts && !left.buffer === !right.buffer && left.length !== right.length) {
      settings.push(...setting(`Bytes behind ${labelOf(part)} differ`, left.length, right.length));
      endsOtherwise ||= writesPast(inA, right.length) || writesPast(inB, left.length);
    }
    for (const reason of counts ? gapsBehind([inA, inB]) : []) leftOut.add(reason);
    const compared = compareHalves(inA, inB, context);
    if (compared.before ?? compared.after) found.push({ ...part, ...compared });
  }
  found.push(...compareAcrossGaps(a, b, context, leftOut));
  const ignored = found.filter((memory) => ignoring.has(a, memory));
  return {
    ...{ kind: 'launch', a, b, ...told, settings, endsOtherwise, ignored },
    ignoresDifference:
      told.ignoresDifference || ignored.some(({ before, after }) => differs(before) || differs(after)),
    memory: found.filter((memory) => !ignored.includes(memory)),
    leftOut: ignoring.has(a) ? [] : [...leftOut],
  };
}
