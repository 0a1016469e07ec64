// Streams and threads may run in another order in each run, which changes what a kernel finds in memory that
// they share. This finds such work, so that the comparison does not blame the kernel.
import { entryOf } from '../../base/group.js';
import {
  allocationsUsedBy,
  boundsOf,
  type Content,
  isLeftOut,
  type Launch,
  type Work,
} from '../../formats/recording/model.js';
import type { Partners } from './alignment/align.js';
import type { Run } from './run.js';

const MAX_CONCURRENT = 32;

export class Interleaving {
  private readonly reordered = new Map<number, Set<Work>>();

  constructor(
    private readonly a: Run,
    private readonly partners: Partners,
  ) {}

  /** Whether some use of this allocation of A's comes before the work in one run, and after it in the other. */
  isReordered(work: Work, allocation: number): boolean {
    return entryOf(this.reordered, allocation, () => this.findReordered(allocation)).has(work);
  }

  /** The work of `run` on this allocation that overlapped the launch, in either run. */
  concurrentWork(launch: Launch, allocation: number, run: Run, otherRun: Run): Work[] {
    const inOtherRun = otherRun.overlapsOf(this.partners.get(launch) as Work);
    const concurrent = new Set([
      ...run.overlapsOf(launch),
      ...inOtherRun.flatMap((work) => this.partners.get(work) ?? []),
    ]);
    return [...concurrent]
      .filter((work) => allocationsUsedBy(work).includes(allocation))
      .slice(0, MAX_CONCURRENT);
  }

  private findReordered(allocation: number): Set<Work> {
    const uses = this.a.usesOf(allocation).filter((work) => this.partners.has(work));
    const reordered = new Set<Work>();
    // Within one thread's stream, the program chose the order, so another order is a real difference.
    const [first] = uses;
    if (uses.every(({ stream, thread }) => stream === first?.stream && thread === first.thread))
      return reordered;
    for (const direction of [1, -1]) {
      let furthest = -Infinity;
      for (const work of direction === 1 ? uses : uses.toReversed()) {
        const position = direction * (this.partners.get(work) as Work).id;
        if (position < furthest) reordered.add(work);
        furthest = Math.max(furthest, position);
      }
    }
    return reordered;
  }
}

/** Every state in which these launches saw the allocation. */
export function statesSeenBy(works: readonly Work[], allocation: number): Content[] {
  const states = works
    .flatMap((work) => (work.kind === 'launch' ? work.effects : []))
    .flatMap((effect) => (effect.allocation === allocation ? [effect.before, effect.after] : []))
    .flatMap((state) => (isLeftOut(state) ? [] : [state]));
  return [...new Map(states.map((state) => [state.hash, state])).values()];
}

/** The ranges that the copies and fills among these write, counted from `origin`. */
export function rangesWrittenBy(
  works: readonly Work[],
  allocation: number,
  origin: number,
): [number, number][] {
  return works.flatMap((work) => {
    if (work.kind === 'launch' || work.destination?.allocation !== allocation) return [];
    const [start, end] = boundsOf(work.extent, work.destination);
    return [[start - origin, end - origin] as [number, number]];
  });
}
