// Records launches, with their memory from just before and just after the kernel.
import {
  type KeptSnapshot,
  type Launch as LiveLaunch,
  type MemoryRange,
  type Snapshot,
  withoutTimeLimit,
} from '../../core.js';
import { NOT_READY } from '../../api/enums.js';
import { groupBy } from '../../base/group.js';
import { matchesKernel } from '../../base/kernel-matcher.js';
import { warn } from '../../base/messages.js';
import { sleepSync } from '../../base/sleep.js';
import type { Captured, Effect, Outcome } from '../../formats/recording/model.js';
import { bytesIn, eachRun, runOf, type Runs, union } from '../../formats/recording/runs.js';
import { NOT_CHOSEN } from './capture.js';
import { describeLaunch, type Given } from './describe-launch.js';
import { EffectRecorder, factsOf, omitted, type Prospect } from './effects.js';
import { GraphSnapshots } from './graph-snapshots.js';
import type { Kernels } from './kernels.js';
import { errorOf, type WaitLimits } from './wait-limits.js';
import { contentOf, type Session } from './session.js';

/** A launch waits while the unfinished kernels before it hold more than this in snapshots. */
const USUAL_HELD_BYTES = 32 * 2 ** 20;
/** It waits at least this long, as they are most likely just slow. */
const ROOM_WAIT_MILLISECONDS = 30_000;
/** If they are waiting for the program instead, it goes on, and they may hold this much together. */
const MAX_HELD_BYTES = 4 * 2 ** 30;
/** What a kernel with probes is taken to hold: at least, and before it has ever ended. */
const [LEAST_HELD_BYTES, UNKNOWN_HELD_BYTES] = [2 ** 18, 2 ** 22];
const POLL_MILLISECONDS = 2;
/** Where launches follow each other this closely, a snapshot of up to this size is stored while the next kernel runs. */
const [BURST_MILLISECONDS, MAX_DEFERRED_BYTES] = [1, 2 ** 18];

interface Range extends MemoryRange {
  readonly given: Given;
}

/** A launch whose record still lacks its memory. */
interface OpenLaunch extends Prospect {
  readonly id: number;
  readonly name: string;
  readonly heldBytes: number;
  /** The effects that its snapshot will not have. */
  readonly settled: Effect[];
  /** What the allocations that the GPU has hashed held before it. */
  readonly hashed: ReadonlyMap<Given, Captured>;
  readonly graph?: GraphSnapshots;
  readonly isInBurst: boolean;
}

/** What to save of an allocation for a kernel without probes: its declared buffers, if each pointer leads into one. */
function runsToSave({ known, pointers, buffers }: Given): Runs {
  const isDeclared = (at: number): boolean =>
    buffers.some(({ offset, size }) => offset <= at && at < offset + size);
  if (pointers.length === 0 || !pointers.every(isDeclared)) return runOf(0, known.size);
  return union(buffers.map(({ offset, size }) => runOf(offset, offset + size)));
}

export class LaunchRecorder {
  /** The filters that have matched no kernel yet. */
  readonly idleFilters: Set<RegExp>;
  /** How many launches had no probes, by reason. */
  readonly untracked = new Map<string, number>();
  private readonly effects: EffectRecorder;
  private readonly outstanding = new Map<OpenLaunch, KeptSnapshot<Range>>();
  /** The kernels that did not end while the program was held to make room. */
  private readonly waitingForProgram = new Set<string>();
  private readonly graphs = new Map<number, GraphSnapshots>();
  private lastClosedAt = -Infinity;

  constructor(
    private readonly session: Session,
    private readonly kernels: Kernels,
    private readonly waitLimits: WaitLimits,
    private readonly filters: readonly RegExp[],
  ) {
    this.idleFilters = new Set(filters);
    this.effects = new EffectRecorder(session);
  }

  get outstandingCount(): number {
    return this.outstanding.size;
  }

  record(launch: LiveLaunch): void {
    const { session, waitLimits } = this;
    const { draft, given } = describeLaunch(launch, session);
    const graph = launch.inGraph ? this.graphOf(launch) : undefined;
    const isChosen = this.chooses(launch);
    const kernel = this.kernels.of(launch, isChosen);
    const untracked = isChosen ? this.kernels.obstacleTo(launch, kernel) : undefined;
    if (untracked) this.untracked.set(untracked, 1 + (this.untracked.get(untracked) ?? 0));
    const hasProbes = isChosen && !untracked;
    const held = isChosen ? this.makeRoom(launch.pid) : 0;
    const waitLimit = waitLimits.limitFor(draft.name, this.outstanding.size);
    const hashed =
      untracked && !graph && waitLimit > 0 ? this.hashLarge(given, launch) : new Map<Given, Captured>();
    const { ranges, refused } = untracked
      ? this.rangesOf(
          given.filter((each) => !hashed.has(each)),
          held,
          graph,
        )
      : { ranges: [], refused: isChosen ? [] : given.map((each) => omitted(each, NOT_CHOSEN)) };

    const { pid, thread, stream, device } = launch;
    draft.kernel = kernel.index;
    draft.untracked = untracked;
    const open: OpenLaunch = {
      id: session.begin(draft),
      caller: { pid, thread, stream, device },
      name: draft.name,
      kernel,
      isCooperative: draft.isCooperative === true,
      given,
      heldBytes: hasProbes
        ? Math.max(LEAST_HELD_BYTES, kernel.heldBytes ?? UNKNOWN_HELD_BYTES)
        : ranges.reduce((sum, { size }) => sum + 2 * Number(size), 0),
      settled: refused,
      hashed,
      graph,
      isInBurst: performance.now() - this.lastClosedAt < BURST_MILLISECONDS,
    };
    launch.waitAtMost(waitLimit);
    const whenEnded = session.guarded((snapshot: Snapshot<Range>) => {
      const hasEnded = Number(launch.result) !== NOT_READY;
      if (!errorOf(launch.result)) open.settled.push(...this.hashAgain(open, hasEnded));
      if (hasEnded) return this.close(open, snapshot, errorOf(launch.result));
      waitLimits.noteSlow(draft.name);
      this.outstanding.set(open, snapshot.keep());
    });
    if (hasProbes) launch.snapshotTouched(whenEnded);
    else launch.snapshot(ranges, whenEnded);
  }

  /** Saves the snapshots of this process's kernels that were not waited for, and have ended since. */
  collect(pid: number): void {
    for (const [open, kept] of this.outstanding) {
      const snapshot = open.caller.pid === pid ? kept.poll() : undefined;
      // Other threads' hooks run during each of these calls, and may have come here too.
      if (!snapshot || !this.outstanding.delete(open)) continue;
      this.close(open, snapshot);
      kept.release();
    }
  }

  /** For a kernel without probes: the allocations that need no snapshot, as they are now. */
  private hashLarge(all: readonly Given[], { stream }: LiveLaunch): Map<Given, Captured> {
    const hashed = new Map<Given, Captured>();
    for (const given of all.filter((each) => bytesIn(runsToSave(each)) === each.known.size)) {
      const before = this.session.hashedOnGpu(given.known, undefined, stream);
      if (before) hashed.set(given, before);
    }
    return hashed;
  }

  private hashAgain({ id, hashed }: OpenLaunch, hasEnded: boolean): Effect[] {
    const { session } = this;
    return [...hashed].map(([given, before]) => {
      const { known } = given;
      const after = hasEnded
        ? (session.hashedOnGpu(known, id) ??
          session.capture.live(known.address, [known.size, 1, 1], {}, contentOf(before)))
        : { leftOut: 'a kernel without probes outlasted --wait on a large allocation' };
      return { ...factsOf(given), before, after };
    });
  }

  /** For a kernel without probes, while earlier ones hold so many bytes. */
  private rangesOf(
    all: readonly Given[],
    held: number,
    graph?: GraphSnapshots,
  ): { ranges: Range[]; refused: Effect[] } {
    const [ranges, refused]: [Range[], Effect[]] = [[], []];
    const isFirst = held === 0;
    for (const given of all) {
      const runs = runsToSave(given);
      const size = bytesIn(runs);
      let refusal = this.session.capture.refusal(size);
      if (!refusal && graph?.reserve(size) === false)
        refusal = { leftOut: "its graph's snapshots passed 4 GiB" };
      if (!refusal && !isFirst && (held += 2 * size) > MAX_HELD_BYTES)
        refusal = { leftOut: 'the snapshots of unfinished kernels passed 4 GiB; a longer --wait may help' };
      if (refusal) refused.push(omitted(given, refusal));
      for (const [start, end] of eachRun(refusal ? [] : runs))
        ranges.push({ address: given.known.address + BigInt(start), size: BigInt(end - start), given });
    }
    return { ranges, refused };
  }

  /** Waits for kernels that hold large snapshots, and gives the bytes that the process still holds then. */
  private makeRoom(pid: number): number {
    const own = (): OpenLaunch[] => [...this.outstanding.keys()].filter(({ caller }) => caller.pid === pid);
    const heldBytes = (): number => own().reduce((sum, open) => sum + open.heldBytes, 0);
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
      withoutTimeLimit(() => sleepSync(POLL_MILLISECONDS));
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

  private close(open: OpenLaunch, snapshot: Snapshot<Range>, error?: number): void {
    const { session } = this;
    const { touched } = snapshot;
    if (error) return session.end(open.id, { error });
    if (!touched)
      return session.end(
        open.id,
        withoutTimeLimit(() => this.outcomeOf(open, snapshot)),
      );
    open.kernel.heldBytes = touched.readBytes + 2 * touched.writtenBytes;
    const isDeferred = open.isInBurst && open.kernel.heldBytes <= MAX_DEFERRED_BYTES;
    const { outcome, store } = this.effects.ofTouched(open, touched, isDeferred);
    if (!isDeferred) withoutTimeLimit(store);
    session.end(open.id, outcome, isDeferred ? store : undefined);
    this.lastClosedAt = performance.now();
  }

  private outcomeOf(open: OpenLaunch, { buffers, error }: Snapshot<Range>): Outcome {
    const { id, given, settled, graph } = open;
    if (error) {
      const others = given.filter(({ known }) => !settled.some(({ allocation }) => allocation === known.id));
      const effects = [...others.map((each) => omitted(each, { leftOut: error })), ...settled];
      return { effects, unseen: effects.length === 0 ? error : undefined };
    }
    const saved = [...groupBy(buffers, ({ range }) => range.given)].map((each) =>
      this.effects.ofCopies(...each),
    );
    return { effects: [...saved, ...settled], overlaps: graph?.overlapsOf(id, saved) };
  }
}
