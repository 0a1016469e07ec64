// Records launches, with their memory from just before and just after the kernel.
import type { KeptSnapshot, Launch as LiveLaunch, MemoryRange, Snapshot } from '../../core.js';
import { matchesKernel } from '../../base/kernel-matcher.js';
import type { Effect, LeftOut, Reach } from '../../formats/recording/model.js';
import { describeLaunch } from './describe-launch.js';
import { GraphSnapshots } from './graph-snapshots.js';
import { errorOf, NOT_READY, type WaitLimits } from './wait-limits.js';
import { contentOf, type KnownAllocation, type Session } from './session.js';

interface Range extends MemoryRange {
  readonly known: KnownAllocation;
  readonly reach: Reach | undefined;
}

/** A launch whose record still lacks its memory. */
interface OpenLaunch {
  readonly id: number;
  readonly pid: number;
  readonly ranges: readonly Range[];
  readonly omitted: readonly Effect[];
  readonly graph?: GraphSnapshots;
}

function omit({ known, reach }: Range, reason: LeftOut): Effect {
  return { allocation: known.id, before: reason, after: reason, reach };
}

export class LaunchRecorder {
  /** The filters that have matched no kernel yet. */
  readonly idleFilters: Set<RegExp>;
  private readonly outstanding = new Map<OpenLaunch, KeptSnapshot<Range>>();
  private readonly graphs = new Map<number, GraphSnapshots>();

  constructor(
    private readonly session: Session,
    private readonly waitLimits: WaitLimits,
    private readonly filters: readonly RegExp[],
  ) {
    this.idleFilters = new Set(filters);
  }

  get outstandingCount(): number {
    return this.outstanding.size;
  }

  record(launch: LiveLaunch): void {
    const { session, waitLimits } = this;
    const { draft, allocations } = describeLaunch(launch, session);
    const graph = launch.inGraph ? this.graphOf(launch) : undefined;
    const isChosen = this.chooses(launch);
    const ranges: Range[] = [];
    const omitted: Effect[] = [];
    for (const [known, reach] of allocations) {
      const range = { address: known.address, size: BigInt(known.size), known, reach };
      let refusal = isChosen ? session.capture.refusal(known.size) : { leftOut: 'not chosen by --kernel' };
      if (!refusal && graph?.reserve(known.size) === false)
        refusal = { leftOut: "its graph's snapshots passed 4 GiB" };
      if (refusal) omitted.push(omit(range, refusal));
      else ranges.push(range);
    }

    const open: OpenLaunch = { id: session.begin(draft), pid: launch.pid, ranges, omitted, graph };
    launch.waitAtMost(waitLimits.limitFor(draft.name, this.outstanding.size));
    launch.snapshot(
      ranges,
      session.guarded((snapshot: Snapshot<Range>) => {
        if (Number(launch.result) !== NOT_READY) return this.close(open, snapshot, errorOf(launch.result));
        waitLimits.noteSlow(draft.name);
        this.outstanding.set(open, snapshot.keep());
      }),
    );
  }

  /** Saves the snapshots of this process's kernels that were not waited for, and have ended since. */
  collect(pid: number): void {
    for (const [open, kept] of this.outstanding) {
      const snapshot = open.pid === pid ? kept.poll() : undefined;
      // Other threads' hooks run during each of these calls, and may have come here too.
      if (!snapshot || !this.outstanding.delete(open)) continue;
      this.close(open, snapshot);
      kept.release();
    }
  }

  private chooses({ kernel }: LiveLaunch): boolean {
    const matching = this.filters.filter((filter) => matchesKernel(filter, kernel));
    for (const filter of matching) this.idleFilters.delete(filter);
    return this.filters.length === 0 || matching.length > 0;
  }

  private graphOf({ thread, callId }: LiveLaunch): GraphSnapshots {
    const current = this.graphs.get(thread);
    const graph = current?.callId === callId ? current : new GraphSnapshots(callId);
    this.graphs.set(thread, graph);
    return graph;
  }

  private close({ id, ranges, omitted, graph }: OpenLaunch, snapshot: Snapshot<Range>, error?: number): void {
    const { session } = this;
    if (error) return session.end(id, { error });
    const saved = snapshot.error
      ? ranges.map((range) => omit(range, { leftOut: snapshot.error as string }))
      : snapshot.buffers.map(({ range: { known, reach }, ...copies }) => {
          const before = session.capture.saved(copies.before, known.size, known.latest);
          const after = session.capture.saved(copies.after, known.size, contentOf(before));
          known.latest = contentOf(after);
          return { allocation: known.id, before, after, reach };
        });
    session.end(id, { effects: [...saved, ...omitted], overlaps: graph?.overlapsOf(id, saved) });
  }
}
