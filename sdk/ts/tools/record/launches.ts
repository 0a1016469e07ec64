// Records launches, with their memory from just before and just after the kernel.
import {
  type KeptSnapshot,
  type Launch as LiveLaunch,
  type MemoryRange,
  type Snapshot,
  withoutTimeLimit,
} from '../../core.js';
import { matchesKernel } from '../../base/kernel-matcher.js';
import { warn } from '../../base/messages.js';
import type { Effect, LeftOut, Reach } from '../../formats/recording/model.js';
import { describeLaunch } from './describe-launch.js';
import { GraphSnapshots } from './graph-snapshots.js';
import { errorOf, NOT_READY, type WaitLimits } from './wait-limits.js';
import { contentOf, type KnownAllocation, type Session } from './session.js';

/** A launch waits while the unfinished kernels before it hold more than this in snapshots. */
const USUAL_HELD_BYTES = 32 * 2 ** 20;
/** It waits at least this long, as they are most likely just slow. */
const ROOM_WAIT_MILLISECONDS = 30_000;
/** If they are waiting for the program instead, it goes on, and they may hold this much together. */
const MAX_HELD_BYTES = 4 * 2 ** 30;
const POLL_MILLISECONDS = 2;

interface Range extends MemoryRange {
  readonly known: KnownAllocation;
  readonly reach: Reach | undefined;
}

/** A launch whose record still lacks its memory. */
interface OpenLaunch {
  readonly id: number;
  readonly pid: number;
  readonly name: string;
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
  /** The kernels that did not end while the program was held to make room. */
  private readonly waitingForProgram = new Set<string>();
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
    let held = isChosen ? this.makeRoom(launch.pid) : 0;
    const isFirst = held === 0;
    const ranges: Range[] = [];
    const omitted: Effect[] = [];
    for (const [known, reach] of allocations) {
      const range = { address: known.address, size: BigInt(known.size), known, reach };
      let refusal = isChosen ? session.capture.refusal(known.size) : { leftOut: 'not chosen by --kernel' };
      if (!refusal && graph?.reserve(known.size) === false)
        refusal = { leftOut: "its graph's snapshots passed 4 GiB" };
      if (!refusal && !isFirst && (held += 2 * known.size) > MAX_HELD_BYTES)
        refusal = { leftOut: 'the snapshots of unfinished kernels passed 4 GiB; a longer --wait may help' };
      if (refusal) omitted.push(omit(range, refusal));
      else ranges.push(range);
    }

    const open: OpenLaunch = {
      id: session.begin(draft),
      pid: launch.pid,
      name: draft.name,
      ranges,
      omitted,
      graph,
    };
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

  /** Waits for kernels that hold large snapshots, and gives the bytes that the process still holds then. */
  private makeRoom(pid: number): number {
    const own = (): OpenLaunch[] => [...this.outstanding.keys()].filter((open) => open.pid === pid);
    const heldBytes = (): number =>
      own()
        .flatMap(({ ranges }) => ranges)
        .reduce((sum, { known }) => sum + 2 * known.size, 0);
    const mayEnd = (): boolean => own().every(({ name }) => !this.waitingForProgram.has(name));
    const deadline = performance.now() + Math.max(ROOM_WAIT_MILLISECONDS, this.waitLimits.milliseconds);
    while (heldBytes() > USUAL_HELD_BYTES && mayEnd()) {
      const [oldest] = own() as [OpenLaunch];
      if (performance.now() > deadline) {
        warn(
          `${oldest.name} seems to wait for the program, so the snapshots of later kernels pile up, to at most 4 GiB`,
        );
        this.waitingForProgram.add(oldest.name);
      }
      // The hooks of other threads run whenever this one calls into the program, as `collect` does.
      withoutTimeLimit(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_MILLISECONDS));
      this.collect(pid);
    }
    return heldBytes();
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
