// Which bytes nothing has written yet: those that no copy or fill has covered, and that still hold what they
// held when they were allocated. The first half is worked out here, from the records alone.
import {
  type Content,
  type Copy,
  type Dimensions,
  type Effect,
  type Launch,
  type Operation,
  type Place,
  rowsOf,
} from '../model.js';
import { eachRun, without } from '../runs.js';

/** Past this, a write is not noted, and shows only by the values that it changed. Without values, all counts as written. */
const MAX_STRETCHES = 256;

/** Bytes that no copy or fill has covered. Byte x is unwritten while it equals byte x + shift of `initial`. */
export interface Stretch {
  readonly start: number;
  readonly end: number;
  /** Absent for a fresh allocation that was not read. Its bytes are unwritten until a kernel covers them too. */
  readonly initial?: Content;
  readonly shift: number;
}

export type Uncovered = readonly Stretch[];

export const NOTHING_UNCOVERED: Uncovered = [];

export function within(uncovered: Uncovered, start: number, end: number): Stretch[] {
  return uncovered
    .filter((stretch) => stretch.start < end && stretch.end > start)
    .map((stretch) => ({
      start: Math.max(start, stretch.start),
      end: Math.min(end, stretch.end),
      initial: stretch.initial,
      shift: stretch.shift,
    }));
}

function moved(uncovered: Uncovered, by: number): Stretch[] {
  return uncovered.map(({ start, end, initial, shift }) => ({
    start: start + by,
    end: end + by,
    initial,
    shift: shift - by,
  }));
}

/** What a copy takes from `uncovered`, in the order of its data. */
function gathered(uncovered: Uncovered, extent: Dimensions, source: Place): Uncovered {
  if (uncovered.length === 0) return NOTHING_UNCOVERED;
  const stretches: Stretch[] = [];
  for (const { offset, packedOffset, length } of rowsOf(extent, source)) {
    const start = source.offset + offset;
    stretches.push(...moved(within(uncovered, start, start + length), packedOffset - start));
  }
  return stretches;
}

/** `carried` is the part of the data that is itself unwritten. */
function afterWrite(
  uncovered: Uncovered,
  extent: Dimensions,
  destination: Place,
  carried: Uncovered,
): Uncovered {
  let result = uncovered;
  for (const { offset, packedOffset, length } of rowsOf(extent, destination)) {
    if (result.length + carried.length === 0) break;
    const start = destination.offset + offset;
    const arriving = moved(within(carried, packedOffset, packedOffset + length), start - packedOffset);
    if (arriving.length === 0 && within(result, start, start + length).length === 0) continue;
    result = [...within(result, 0, start), ...arriving, ...within(result, start + length, Infinity)];
    if (result.length > MAX_STRETCHES) return withValues(uncovered);
  }
  return result;
}

function withValues(uncovered: Uncovered): Uncovered {
  return uncovered.filter(({ initial }) => initial);
}

function afterKernel(uncovered: Uncovered, { written }: NonNullable<Effect['touched']>): Uncovered {
  if (written.layers.length === 0 || uncovered.every(({ initial }) => initial)) return uncovered;
  const { bounds } = written;
  const result = uncovered.flatMap((stretch) =>
    stretch.initial
      ? stretch
      : [...eachRun(without([stretch.start, stretch.end], bounds))].map(([start, end]) => ({
          ...stretch,
          start,
          end,
        })),
  );
  return result.length > MAX_STRETCHES ? withValues(uncovered) : result;
}

export class Coverage {
  private readonly ofLaunches = new Map<Launch, Uncovered[]>();
  private readonly ofCopies = new Map<Copy, Uncovered>();

  constructor(operations: readonly Operation[]) {
    const current = new Map<number, Uncovered>();
    const now = (allocation: number): Uncovered => current.get(allocation) ?? NOTHING_UNCOVERED;
    let hasFresh = false;
    for (const operation of operations) {
      if (operation.kind === 'alloc') {
        const { id, size, initial, isFresh } = operation;
        hasFresh ||= isFresh === true;
        if (initial ?? isFresh) current.set(id, [{ start: 0, end: size, initial, shift: 0 }]);
      } else if (operation.kind === 'launch') {
        const uncovered = operation.effects.map(({ allocation }) => now(allocation));
        this.ofLaunches.set(operation, uncovered);
        const { effects, untracked, unseen } = operation;
        for (const { allocation, touched } of effects)
          if (touched) current.set(allocation, afterKernel(now(allocation), touched));
        // Such a kernel may have written anywhere.
        if (!hasFresh || !(untracked ?? unseen ?? effects.some(({ touched }) => !touched))) continue;
        for (const [allocation, stretches] of current) current.set(allocation, withValues(stretches));
        hasFresh = false;
      } else if (operation.kind !== 'free') {
        const { extent, destination } = operation;
        let carried = NOTHING_UNCOVERED;
        if (operation.kind === 'copy' && operation.source) {
          carried = gathered(now(operation.source.allocation), extent, operation.source);
          this.ofCopies.set(operation, carried);
        }
        if (!destination) continue;
        const { allocation } = destination;
        current.set(allocation, afterWrite(now(allocation), extent, destination, carried));
      }
    }
  }

  /** In the allocation of one of a launch's effects. */
  atLaunch(launch: Launch, effect: number): Uncovered {
    return this.ofLaunches.get(launch)?.[effect] ?? NOTHING_UNCOVERED;
  }

  /** In a copy's data. */
  inCopy(copy: Copy): Uncovered {
    return this.ofCopies.get(copy) ?? NOTHING_UNCOVERED;
  }
}
