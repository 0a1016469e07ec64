// One of the two recordings, with what a comparison needs to look up in it.
import { addTo, countLeading } from '../../base/group.js';
import {
  type Allocation,
  allocationsUsedBy,
  isWork,
  type Recording,
  UNFINISHED,
  type Work,
} from '../../formats/recording/model.js';
import { Coverage } from '../../formats/recording/memory/unwritten.js';

export const RUNS = ['a', 'b'] as const;
export type RunName = (typeof RUNS)[number];

export class Run {
  readonly coverage: Coverage;
  readonly work: readonly Work[];
  /** Mapped pieces that another follows, in a recording from before such pieces were saved as one. */
  readonly unjoinedPieces: ReadonlySet<number>;
  private readonly uses = new Map<number, Work[]>();
  private readonly overlapping = new Map<Work, Work[]>();

  constructor(
    readonly name: RunName,
    readonly recording: Recording,
  ) {
    const { operations } = recording;
    this.coverage = new Coverage(operations);
    this.work = operations.filter(isWork);
    const pieces = operations.filter(
      (each): each is Allocation =>
        each.kind === 'alloc' && each.memory === 'mapped' && each.reservation === undefined,
    );
    const starts = new Set(pieces.map(({ address }) => address));
    this.unjoinedPieces = new Set(
      pieces.filter(({ address, size }) => starts.has(address + size)).map(({ id }) => id),
    );
    for (const work of this.work) {
      for (const allocation of allocationsUsedBy(work)) addTo(this.uses, allocation, work);
      for (const id of work.overlaps ?? []) {
        addTo(this.overlapping, work, operations[id] as Work);
        addTo(this.overlapping, operations[id] as Work, work);
      }
    }
  }

  /** Whether it may have failed, and the record of that be lost. */
  mayLackOutcome(work: Work): boolean {
    if (!this.recording.isBroken || work.error) return false;
    return work.kind === 'launch'
      ? work.effects.length === 0
      : work.kind === 'fill' || work.data === UNFINISHED;
  }

  usesOf(allocation: number): readonly Work[] {
    return this.uses.get(allocation) ?? [];
  }

  /** How many of an allocation's uses come before the operation with this id. */
  usesBefore(allocation: number, id: number): number {
    return countLeading(this.usesOf(allocation), (work) => work.id < id);
  }

  /** What may have run at the same time, on the same memory. */
  overlapsOf(work: Work): readonly Work[] {
    return this.overlapping.get(work) ?? [];
  }
}
