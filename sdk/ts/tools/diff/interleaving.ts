// What another order of independent work does to the memory that a kernel is seen with.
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

const MAX_RIVALS = 32;

export class Interleaving {
  private readonly reordered = new Map<number, Set<Work>>();

  constructor(
    private readonly a: Run,
    private readonly partners: Partners,
  ) {}

  /** Whether some use of this allocation of A's comes before the work in one run, and after it in the other. */
  isReordered(work: Work, allocation: number): boolean {
    const reordered = this.reordered.get(allocation) ?? this.findReordered(allocation);
    this.reordered.set(allocation, reordered);
    return reordered.has(work);
  }

  /** The work of `run` on this allocation that overlapped the launch, in either run. */
  rivals(launch: Launch, allocation: number, run: Run, otherRun: Run): Work[] {
    const inOtherRun = otherRun.overlapsOf(this.partners.get(launch) as Work);
    const rivals = new Set([
      ...run.overlapsOf(launch),
      ...inOtherRun.flatMap((work) => this.partners.get(work) ?? []),
    ]);
    return [...rivals].filter((work) => allocationsUsedBy(work).includes(allocation)).slice(0, MAX_RIVALS);
  }

  private findReordered(allocation: number): Set<Work> {
    const uses = this.a.usesOf(allocation).filter((work) => this.partners.has(work));
    const reordered = new Set<Work>();
    // Within one thread's stream, another order is the program's own doing, and its effects are differences.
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
