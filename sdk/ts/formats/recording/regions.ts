// Shares out the memory of a launch among its pointers.
import type { Argument, Effect, Launch, NamedBuffer, Pointee, Recording } from './model.js';
import { allocationOf, isLeftOut, UNFINISHED } from './model.js';
import { clipped, runOf, type Runs, shifted, union, without } from './runs.js';

/** The `argument` of memory that a kernel reaches through a pointer in memory, or as a variable. */
export const NO_ARGUMENT = -1;

/** The part of an allocation from one of a launch's pointers to the next, or to the end of it or of a named buffer. */
export interface Region extends Pointee {
  readonly argument: number;
  /** Which of the launch's effects is the allocation's: -1 if none is. */
  readonly effect: number;
  readonly length: number;
  /** The bytes that come before it, if no other pointer of the launch points to them. */
  readonly lead: number;
  readonly buffer?: NamedBuffer;
  /** For memory that is no argument's: its buffer's name, or its allocation's. */
  readonly name?: string;
  /** If other regions have some of it: the bytes that are its own, from its offset. */
  readonly own?: Runs;
}

function argumentRegionsOf(launch: Launch, recording: Recording): Region[] {
  const pointees = launch.args.flatMap((each, argument) =>
    each.pointees.map((pointee) => ({ ...pointee, argument })),
  );
  return pointees.map((pointee) => {
    const { allocation, offset } = pointee;
    const effect = launch.effects.findIndex((each) => each.allocation === allocation);
    const holding = launch.effects[effect]?.buffers?.filter(
      (each) => each.offset <= offset && offset < each.offset + each.size,
    );
    const buffer = holding?.find((each) => each.offset === offset) ?? holding?.[0];
    const { offset: start, size } = buffer ?? { offset: 0, size: allocationOf(recording, allocation).size };
    const offsets = pointees.filter((other) => other.allocation === allocation).map((other) => other.offset);
    const end = Math.min(start + size, ...offsets.filter((other) => other > offset));
    const lead = offsets.some((other) => start <= other && other < offset) ? 0 : offset - start;
    return { ...pointee, effect, length: end - offset, lead, buffer };
  });
}

/** What a kernel touched of an effect, and no argument's region has: by named buffer, and then the rest. */
function otherRegionsOf(
  launch: Launch,
  effect: number,
  taken: readonly Region[],
  recording: Recording,
): Region[] {
  const { allocation, touched, reach, buffers = [] } = launch.effects[effect] as Effect;
  if (!touched || reach) return [];
  let rest = without(
    union([touched.read.bounds, touched.written.bounds]),
    union(taken.map(({ offset, lead, length }) => runOf(offset - lead, offset + length))),
  );
  if (rest.length === 0) return [];
  const { number, size } = allocationOf(recording, allocation);
  return [...buffers, undefined].flatMap((buffer) => {
    const { offset, size: length } = buffer ?? { offset: 0, size };
    const own = clipped(rest, offset, offset + length);
    if (own.length === 0) return [];
    rest = without(rest, own);
    const name = buffer?.name || `allocation #${number}${offset > 0 ? ` + ${offset}` : ''}`;
    const place = { argument: NO_ARGUMENT, field: 0, allocation, effect, offset, length, lead: 0 };
    return { ...place, buffer, name, own: shifted(own, -offset) };
  });
}

/** Those of its arguments, and then the others. */
export function regionsOf(launch: Launch, recording: Recording): Region[] {
  const regions = argumentRegionsOf(launch, recording);
  const others = launch.effects.flatMap((_, effect) => {
    const taken = regions.filter((region) => region.effect === effect);
    return otherRegionsOf(launch, effect, taken, recording);
  });
  return [...regions, ...others];
}

/** The bytes of a region, from its offset. Those before it start at a whole element. */
export function runsOfRegion({ own, lead, length }: Region, elementSize = 1): Runs {
  return own ?? runOf((lead % elementSize) - lead, length);
}

/** Whether the kernel read any of these bytes of the allocation. If that is not known, it may have. */
export function mayRead({ touched }: Omit<Effect, 'allocation'>, start: number, end: number): boolean {
  return !touched || touched.read.runs(start, end).length > 0;
}

/** Likewise, whether it wrote any. */
export function mayWrite(effect: Omit<Effect, 'allocation'>, start: number, end: number): boolean {
  const { touched, before, after } = effect;
  if (touched) return touched.written.runs(start, end).length > 0;
  return isLeftOut(before) || isLeftOut(after) || before.hash !== after.hash;
}

/** The memory of a region's allocation, just before and just after its launch. */
export function effectOf({ launch, region }: { launch: Launch; region: Region }): Omit<Effect, 'allocation'> {
  return launch.effects[region.effect] ?? { before: UNFINISHED, after: UNFINISHED };
}

/** The argument that a region lies behind, unless its pointer is inside a struct. */
export function pointerOf(launch: Launch, { argument }: Region): Argument | undefined {
  return launch.args[argument]?.isPointer ? launch.args[argument] : undefined;
}

/** The element type that a region's buffer was declared with, or else that of its pointer. */
export function elementOf(launch: Launch, region: Region): string | undefined {
  return region.buffer?.element ?? pointerOf(launch, region)?.element;
}

/** Where in a struct a region's pointer is, if it is in one. */
export function fieldOf(launch: Launch, region: Region): number | undefined {
  return region.argument === NO_ARGUMENT || pointerOf(launch, region) ? undefined : region.field;
}

/** "Arg 2", or "Arg 2+8" for the pointer at byte 8 of a struct. Memory that is no argument's goes by its name. */
export function argumentLabel(argument: number, field?: number, name?: string): string {
  if (argument === NO_ARGUMENT) return name ?? 'other memory';
  return field === undefined ? `Arg ${argument}` : `Arg ${argument}+${field}`;
}
