// The kernels of one launch of a graph, which does not stop for any of them.
import { type Effect, isLeftOut, type TouchedEffect } from '../../formats/recording/model.js';

/** Their snapshots are all held in the program until the graph has ended. */
const MAX_HELD_BYTES = 4 * 2 ** 30;
const MAX_OVERLAPS = 32;

interface History {
  readonly launches: number[];
  lastHash?: string;
  isBranched: boolean;
}

export class GraphSnapshots {
  private heldBytes = 0;
  private readonly histories = new Map<number, History>();

  constructor(readonly callId: bigint) {}

  /** False if there is no room for a snapshot of this size. */
  reserve(size: number): boolean {
    if (this.heldBytes + 2 * size > MAX_HELD_BYTES) return false;
    this.heldBytes += 2 * size;
    return true;
  }

  /** If a kernel did not find memory as the one before it left it, they may be in branches that run at once. */
  overlapsOf(id: number, effects: readonly (Effect | TouchedEffect)[]): number[] | undefined {
    const overlaps = new Set<number>();
    for (const { allocation, before, after } of effects.filter((effect) => 'before' in effect)) {
      if (isLeftOut(before) || isLeftOut(after)) continue;
      const history = this.histories.get(allocation) ?? { launches: [], isBranched: false };
      this.histories.set(allocation, history);
      history.isBranched ||= (history.lastHash ?? before.hash) !== before.hash;
      if (history.isBranched)
        for (const earlier of history.launches.slice(-MAX_OVERLAPS)) overlaps.add(earlier);
      history.launches.push(id);
      history.lastHash = after.hash;
    }
    return overlaps.size > 0 ? [...overlaps] : undefined;
  }
}
