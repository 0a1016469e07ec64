// What instrumentation keeps for one GPU of one process.
import { refuse } from '../../api/scalars.js';
import { HipxError } from '../../base/error.js';
import { isInHook, type WaitingThread, waitingThread } from '../../bridge/waiting-thread.js';
import type { Device } from '../device.js';
import { deviceMemory } from '../operations/device-memory.js';
import type { DeviceCounters } from './types.js';

/** Counters are carved from chunks, since each allocation and each copy takes a trip to the GPU. */
const CHUNK_COUNTERS = 2 ** 15;
const MAX_COUNTERS = 2 ** 27;
const COUNTER_BYTES = 8;

interface Chunk {
  readonly address: bigint;
  readonly capacity: number;
  used: number;
  values: BigUint64Array;
  /** The hook in which `values` was read. */
  readIn: WaitingThread | undefined;
}

export class GpuUse {
  private readonly chunks: Chunk[] = [];
  private readonly endActions: (() => void)[] = [];
  hasEnded = false;

  constructor(readonly device: Device) {}

  /** `read` gives the same array for as long as the values are those of one reading. */
  counters(count: number): DeviceCounters {
    if (!Number.isInteger(count) || count < 0 || count > MAX_COUNTERS)
      refuse('the number of counters', count, `a whole number up to ${MAX_COUNTERS}`, RangeError);
    const chunk = this.chunks.findLast((each) => each.used + count <= each.capacity) ?? this.addChunk(count);
    const first = chunk.used;
    chunk.used += count;
    chunk.readIn = undefined;
    let own: BigUint64Array | undefined;
    return {
      address: chunk.address + BigInt(COUNTER_BYTES * first),
      read: () => {
        this.refresh(chunk);
        if (own?.buffer !== chunk.values.buffer) own = chunk.values.subarray(first, first + count);
        return own;
      },
    };
  }

  /** Runs as the process gives the GPU up, when the counters have their last values. */
  atEnd(action: () => void): void {
    this.endActions.push(action);
  }

  end(): void {
    for (const chunk of this.chunks) this.refresh(chunk);
    this.hasEnded = true;
    for (const action of this.endActions) action();
  }

  private addChunk(count: number): Chunk {
    const capacity = Math.max(count, CHUNK_COUNTERS);
    const address = this.device.alloc(COUNTER_BYTES * capacity);
    const chunk = { address, capacity, used: 0, values: new BigUint64Array(0), readIn: undefined };
    this.chunks.push(chunk);
    return chunk;
  }

  private refresh(chunk: Chunk): void {
    if (this.hasEnded) return;
    const { pid } = this.device;
    const thread = isInHook() ? waitingThread('a counter') : undefined;
    if (thread?.pid !== pid) {
      throw new HipxError(
        `the counters of process ${pid} cannot be read: this is no hook of that process, and it has not ended in good order`,
      );
    }
    if (chunk.readIn !== thread)
      chunk.values = deviceMemory.readArray(BigUint64Array, chunk.address, chunk.used);
    chunk.readIn = thread;
  }
}
