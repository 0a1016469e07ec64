// What the recorder knows of the running program: its allocations, its threads and streams, and the work that has not ended.
import {
  afterHook,
  type Allocation as LiveAllocation,
  deviceMemory,
  type Operation as LiveOperation,
  streamIdOf,
} from '../../core.js';
import { ThreadEnded, warn } from '../../base/messages.js';
import {
  type Allocation,
  allocationsUsedBy,
  type Captured,
  type Content,
  type Draft,
  gapsIn,
  isLeftOut,
  type Outcome,
  type Work,
} from '../../formats/recording/model.js';
import type { RecordingWriter } from '../../formats/recording/recording-writer.js';
import type { Capture } from './capture.js';
import { GpuHasher } from './gpu-hashes.js';

const MAX_OVERLAPS = 32;
/** How long an outcome may wait to be stored, if no operation follows it. */
const STORE_MILLISECONDS = 3;
/** Null, and the two values that hipStreamLegacy has had. */
const SHARED_DEFAULT_STREAMS: readonly bigint[] = [0n, 1n, 3n];

/** Who makes an operation, and where it is queued. */
export type Caller = Pick<LiveOperation, 'pid' | 'thread' | 'stream' | 'device'>;

export interface KnownAllocation {
  readonly id: number;
  readonly address: bigint;
  readonly size: number;
  readonly kind: string;
  readonly device: number;
  /** What the GPU gave for its chunks when it last hashed them, and the contents that they had then. */
  hashed?: { readonly hashes: Buffer; readonly content: Content };
  /** Its contents when they were last stored, against which the next ones are. */
  latest?: Content;
}

export function contentOf(captured: Captured): Content | undefined {
  return isLeftOut(captured) ? undefined : captured;
}

function reservationOf({ kind, address }: LiveAllocation): number | undefined {
  return kind === 'mapped' ? Number(deviceMemory.reservationAt(address)?.address ?? address) : undefined;
}

/** Mapped memory is known both as its pieces and as each whole that they have made up, which may start alike. */
function keyOf({ pid }: Caller, allocation: LiveAllocation): string {
  return `${pid} ${allocation.address} ${allocation.size} ${reservationOf(allocation)}`;
}

/** Work that has begun, and the allocations of the launches that other streams and threads have ended since. */
interface Running {
  readonly work: Draft<Work>;
  readonly meanwhile: Map<number, number[]>;
}

/** Gives numbers from 0 to keys, in the order in which they appear. */
class Numbering {
  private readonly numbers = new Map<string, number>();
  private next = 0;

  of(key: string): number {
    if (!this.numbers.has(key)) this.numbers.set(key, this.next++);
    return this.numbers.get(key) as number;
  }
}

export class Session {
  readonly counts = { alloc: 0, free: 0, copy: 0, fill: 0, launch: 0 };
  /** How many operations had memory left out, by reason. */
  readonly leftOut = new Map<string, number>();
  readonly hasher = new GpuHasher();
  private readonly processes = new Numbering();
  private readonly threads = new Numbering();
  private readonly streams = new Numbering();
  private readonly allocations = new Map<string, KnownAllocation>();
  private readonly running = new Map<number, Running>();
  readonly flush = (): void => this.attempt(() => this.writer.flush());
  private readonly flushTimer = setTimeout(this.flush, STORE_MILLISECONDS).unref();

  constructor(
    private readonly writer: RecordingWriter,
    readonly capture: Capture,
  ) {}

  /** After a failure, such as a full disk, the program goes on and nothing more is recorded. */
  attempt(record: () => void): void {
    if (this.writer.failure) return;
    try {
      record();
    } catch (error) {
      // The program has crashed or been killed, which leaves only this operation unfinished.
      if (error instanceof ThreadEnded) return;
      const { message } = error as Error;
      if (this.writer.abandon(message)) warn(`the recording stops here: ${message}`);
    }
  }

  guarded<T>(hook: (event: T) => void): (event: T) => void {
    return (event) => this.attempt(() => hook(event));
  }

  originOf({ pid, thread }: Caller): { process: number; thread: number } {
    return { process: this.processes.of(`${pid}`), thread: this.threads.of(`${pid} ${thread}`) };
  }

  /** Only in a hook of the operation's own thread. */
  numbersOf(operation: Caller): { process: number; thread: number; stream: number } {
    // Asking for an id takes a step in the program.
    const id = SHARED_DEFAULT_STREAMS.includes(operation.stream)
      ? `default ${operation.device}`
      : streamIdOf(operation.stream);
    const stream = this.streams.of(`${operation.pid} ${id}`);
    const { process, thread } = this.originOf(operation);
    return { process, thread, stream };
  }

  addAllocation(
    operation: Caller,
    allocation: LiveAllocation,
    first: Pick<Allocation, 'initial' | 'isFresh'> = {},
  ): KnownAllocation {
    const { address, size, kind, device } = allocation;
    const [key, reservation] = [keyOf(operation, allocation), reservationOf(allocation)];
    const id = this.add({
      kind: 'alloc',
      ...this.originOf(operation),
      memory: kind,
      address: Number(address),
      size: Number(size),
      device,
      reservation,
      ...first,
    });
    const known = { id, address, size: Number(size), kind, device, latest: first.initial };
    this.allocations.set(key, known);
    return known;
  }

  /** One that nobody saw made, such as a `__device__` variable or mapped pieces side by side, is recorded when it is first used. */
  allocation(operation: Caller, allocation: LiveAllocation): KnownAllocation {
    return this.allocations.get(keyOf(operation, allocation)) ?? this.addAllocation(operation, allocation);
  }

  addFree(operation: Caller, allocation: LiveAllocation): void {
    this.add({
      kind: 'free',
      ...this.originOf(operation),
      allocation: this.allocation(operation, allocation).id,
    });
    this.allocations.delete(keyOf(operation, allocation));
  }

  /**
   * A large allocation as it is now, of which only the changed chunks are fetched. Undefined if the GPU cannot tell
   * which those are, as while other work than `own` is under way.
   */
  hashedOnGpu(
    known: Omit<KnownAllocation, 'id'>,
    own?: number,
    after?: Caller['stream'],
  ): Captured | undefined {
    const { address, size, device, hashed } = known;
    const { launch, copy, fill } = this.counts;
    const isQuiet = (): boolean =>
      [...this.running.keys()].every((id) => id === own) &&
      this.counts.launch + this.counts.copy + this.counts.fill === launch + copy + fill;
    if (!GpuHasher.suits(known) || this.capture.refusal(size) || !isQuiet()) return undefined;
    const hashes = this.hasher.hashes(device, address, size, after);
    const captured =
      hashes &&
      this.capture.live(address, [size, 1, 1], {}, hashed?.content, { now: hashes, earlier: hashed?.hashes });
    if (!hashes || !captured || !isQuiet()) return undefined;
    if (!isLeftOut(captured)) known.hashed = { hashes, content: captured };
    return captured;
  }

  /** Records work as it is submitted, so that a crash in it leaves its record. Gives its id. */
  begin(work: Draft<Work>): number {
    const shares = (other: Draft<Work>): boolean => {
      const used = allocationsUsedBy(work);
      return allocationsUsedBy(other).some((allocation) => used.includes(allocation));
    };
    const overlaps = this.beside(work)
      .filter(([, other]) => shares(other.work))
      .map(([id]) => id)
      .slice(-MAX_OVERLAPS);
    const id = this.add(overlaps.length > 0 ? { ...work, overlaps } : work);
    this.running.set(id, { work, meanwhile: new Map() });
    if (work.kind !== 'launch' && work.leftOut) this.countLeftOut(work.leftOut);
    return id;
  }

  /** `store` fills in the outcome's contents later, without the program. */
  end(id: number, outcome: Outcome, store?: () => void): void {
    const overlaps = this.stopRunning(id, outcome);
    overlaps.unshift(...(outcome.overlaps ?? []));
    if (outcome.unseen) this.countLeftOut(outcome.unseen);
    const captured = outcome.data ? [outcome.data] : [];
    for (const effect of outcome.effects ?? []) if ('after' in effect) captured.push(effect.after);
    if (captured.length > 0) for (const reason of gapsIn(captured)) this.countLeftOut(reason);
    if (Object.values(outcome).every((field) => field === undefined)) return;
    if (store) {
      this.writer.flush(); // so that only one outcome waits in memory
      this.writer.defer(store);
    }
    this.writer.addOutcome(id, overlaps.length > 0 ? { ...outcome, overlaps } : outcome);
    if (store) this.flushTimer.refresh();
    else this.writer.flush();
  }

  private beside({ stream, thread }: Draft<Work>): [number, Running][] {
    return [...this.running].filter(([, { work }]) => work.stream !== stream || work.thread !== thread);
  }

  /** Only now is it known which memory a kernel has reached. Gives the launches that it shared some with. */
  private stopRunning(id: number, { effects = [] }: Outcome): number[] {
    const own = this.running.get(id);
    this.running.delete(id);
    const used = effects.map(({ allocation }) => allocation);
    if (!own || used.length === 0) return [];
    for (const [, { meanwhile }] of this.beside(own.work))
      if (meanwhile.size < MAX_OVERLAPS) meanwhile.set(id, used);
    return [...own.meanwhile]
      .filter(([, others]) => others.some((each) => used.includes(each)))
      .map(([other]) => other);
  }

  private countLeftOut(reason: string): void {
    this.leftOut.set(reason, (this.leftOut.get(reason) ?? 0) + 1);
  }

  private add(operation: Draft): number {
    this.counts[operation.kind]++;
    const id = this.writer.add(operation);
    if (operation.kind === 'launch') afterHook(this.flush);
    else this.writer.flush();
    return id;
  }
}
