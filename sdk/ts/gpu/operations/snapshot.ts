// Copies of memory from just before and just after a kernel, which are held in the program's process.
import type { hipx_launch_event } from '#generated/internal';

import { ReadableBytes } from '../../api/readable.js';
import { waitingThread } from '../../bridge/waiting-thread.js';
import { native } from '../../hooks/functions.js';
import { OperationPointer } from './pointer.js';
import type { KeptSnapshot, MemoryRange, Snapshot, SnapshotBuffer, TouchedMemory } from './types.js';

/** A range, and what hipx_snapshot_add returned for it. */
interface AddedRange {
  readonly range: MemoryRange;
  readonly position: number;
}

export interface SnapshotRequest {
  readonly added: readonly AddedRange[];
  readonly hasTouched?: boolean;
}

/** The 64-bit numbers of a hipx_touched. */
const TOUCHED_WORDS = 5;
/** Up to this size, all that a kernel touched is fetched from the program in one step. */
const MAX_FETCHED_BYTES = 2 ** 16;

/** The host's copy of a range, which stays in the program until it is read. */
class SnapshotBytes extends ReadableBytes {
  readonly #thread = waitingThread('a snapshot');

  constructor(
    range: MemoryRange,
    private readonly copyAt: bigint,
    private readonly error: string | undefined,
    private readonly checkHeld?: () => void,
    private readonly fetched?: Uint8Array,
  ) {
    super(BigInt(range.size), range instanceof OperationPointer ? range.element : undefined);
  }

  protected checkReachable(): void {
    this.#thread.checkValid();
    this.checkHeld?.();
    if (this.error) throw new Error(`the snapshot was not taken: ${this.error}`);
  }

  protected copy(offset: bigint, into: Uint8Array): void {
    if (this.fetched) into.set(this.fetched.subarray(Number(offset), Number(offset) + into.length));
    else this.#thread.read(this.copyAt + offset, into);
  }
}

/** `knownSize` is 0 if it is not known. */
function touchedAt(start: bigint, knownSize: bigint, checkHeld?: () => void): TouchedMemory {
  const isSmall = knownSize > 0n && knownSize <= MAX_FETCHED_BYTES;
  const fetched = isSmall ? Buffer.allocUnsafe(Number(knownSize)) : undefined;
  if (fetched) waitingThread('a snapshot').read(start, fetched);
  let address = start;
  const take = (size = 0n): SnapshotBytes => {
    const own = fetched?.subarray(Number(address - start));
    return new SnapshotBytes({ address, size }, (address += size) - size, undefined, checkHeld, own);
  };
  const words = (count = 0n): BigUint64Array => take(8n * count).read(BigUint64Array);
  const [readRuns = 0n, writtenRuns = 0n, readBytes, writtenBytes, lostBytes] = words(BigInt(TOUCHED_WORDS));
  const runs = words(2n * (readRuns + writtenRuns));
  return {
    readRuns: runs.subarray(0, 2 * Number(readRuns)),
    writtenRuns: runs.subarray(2 * Number(readRuns)),
    readBytes: Number(readBytes),
    writtenBytes: Number(writtenBytes),
    read: take(readBytes),
    overwritten: take(writtenBytes),
    written: take(writtenBytes),
    lostBytes: Number(lostBytes),
  };
}

function buffersOf(
  added: readonly AddedRange[],
  locate: (position: number, isAfter: number) => bigint,
  error: string | undefined,
  checkHeld?: () => void,
): SnapshotBuffer<MemoryRange>[] {
  return added.map(({ range, position }) => {
    const copy = (isAfter: number): SnapshotBytes =>
      new SnapshotBytes(range, locate(position, isAfter), error, checkHeld);
    return { range, before: copy(0), after: copy(1) };
  });
}

class Kept implements KeptSnapshot<MemoryRange> {
  readonly #pid = waitingThread('keep').pid;
  #isReleased = false;
  /** Other threads' hooks can run during a poll, and may release it. */
  #polls = 0;

  constructor(
    private readonly handle: bigint,
    private readonly request: SnapshotRequest,
  ) {}

  poll(): Snapshot<MemoryRange> | undefined {
    this.#checkHeld();
    this.#polls++;
    try {
      const state = native.hipx_kept_snapshot_poll(this.handle);
      if (state === 0) return undefined;
      const error = state < 0 ? (native.hipx_error() ?? 'it failed') : undefined;
      const locate = (position: number, isAfter: number): bigint =>
        native.hipx_kept_snapshot_data(this.handle, position, isAfter);
      const { added, hasTouched } = this.request;
      const start = hasTouched ? native.hipx_kept_snapshot_touched(this.handle) : 0n;
      const touched = start ? touchedAt(start, 0n, this.#checkHeld) : undefined;
      return { buffers: buffersOf(added, locate, error, this.#checkHeld), touched, error, keep: () => this };
    } finally {
      this.#polls--;
      this.#freeIfUnused();
    }
  }

  release(): void {
    this.#checkHeld();
    this.#isReleased = true;
    this.#freeIfUnused();
  }

  #freeIfUnused(): void {
    if (this.#isReleased && this.#polls === 0) native.hipx_kept_snapshot_release(this.handle);
  }

  readonly #checkHeld = (): void => {
    if (this.#isReleased) throw new Error('this snapshot has been released');
    if (waitingThread('a kept snapshot').pid !== this.#pid)
      throw new Error('this snapshot belongs to another process');
  };
}

/** In the last phase of a launch. */
export function snapshotOf(event: hipx_launch_event, request: SnapshotRequest): Snapshot<MemoryRange> {
  const error = event.snapshot_error ?? undefined;
  const buffers = buffersOf(
    request.added,
    (position, isAfter) => native.hipx_snapshot_data(event.launch, position, isAfter),
    error,
  );
  const touched =
    request.hasTouched && event.touched ? touchedAt(event.touched, event.touched_size) : undefined;
  return { buffers, touched, error, keep: () => new Kept(native.hipx_snapshot_keep(event.launch), request) };
}
