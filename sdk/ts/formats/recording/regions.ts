// Shares out the memory of a launch among its pointers.
import type { Argument, Effect, Launch, Pointee, Recording } from './model.js';
import { allocationOf, UNFINISHED } from './model.js';

/** The part of an allocation from one of a launch's pointers to the next, or to its end. */
export interface Region extends Pointee {
  readonly argument: number;
  /** Which of the launch's effects is the allocation's: -1 if none is. */
  readonly effect: number;
  readonly length: number;
  /** The bytes that come before it, if no other pointer of the launch points to them. */
  readonly lead: number;
}

export function regionsOf(launch: Launch, recording: Recording): Region[] {
  const pointees = launch.args.flatMap((each, argument) =>
    each.pointees.map((pointee) => ({ ...pointee, argument })),
  );
  return pointees.map((pointee) => {
    const { allocation, offset } = pointee;
    const { size } = allocationOf(recording, allocation);
    const offsets = pointees.filter((other) => other.allocation === allocation).map((other) => other.offset);
    const end = Math.min(size, ...offsets.filter((other) => other > offset));
    return {
      ...pointee,
      effect: launch.effects.findIndex((effect) => effect.allocation === allocation),
      length: end - offset,
      lead: offsets.some((other) => other < offset) ? 0 : offset,
    };
  });
}

/** The memory of a region's allocation, just before and just after its launch. */
export function effectOf({ launch, region }: { launch: Launch; region: Region }): Omit<Effect, 'allocation'> {
  return launch.effects[region.effect] ?? { before: UNFINISHED, after: UNFINISHED };
}

/** The argument that a region lies behind, unless its pointer is inside a struct. */
export function pointerOf(launch: Launch, { argument }: Region): Argument | undefined {
  return launch.args[argument]?.isPointer ? launch.args[argument] : undefined;
}

/** Where in a struct a region's pointer is, if it is in one. */
export function fieldOf(launch: Launch, region: Region): number | undefined {
  return pointerOf(launch, region) ? undefined : region.field;
}

/** "Arg 2", or "Arg 2+8" for the pointer at byte 8 of a struct. */
export function argumentLabel(argument: number, field?: number): string {
  return field === undefined ? `Arg ${argument}` : `Arg ${argument}+${field}`;
}
