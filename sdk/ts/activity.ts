// Records of finished device work.
import type { hipx_activity, hipx_activity_batch } from '#generated';

import { LocalStorage, type Memory } from './api/storage.js';
import type { Frozen } from './api/values.js';
import type { HookHandle, Synchronous } from './bridge/subscription.js';
import type { WaitingThread } from './bridge/waiting-thread.js';
import { buildCodecs } from './build-schema.js';
import { listen } from './events.js';
import type { Dimensions, Direction } from './operations/types.js';

interface Work {
  /** A kernel's demangled name. For a copy or a fill, the function that asked for it. */
  readonly name: string;
  /** In nanoseconds of CLOCK_BOOTTIME. */
  readonly start: bigint;
  readonly end: bigint;
  readonly submitted: bigint;
  /** The GPU's times lay before the submission or in the future, and were moved. */
  readonly corrected: boolean;
  /** The `id` of the call that made it: for a graph's work, its launch. 0n if that is not known. */
  readonly callId: bigint;
  readonly pid: number;
  readonly thread: number;
  readonly stream: bigint;
  /** HIP's ordinal, or -1. */
  readonly device: number;
  /** The node in the driver's topology, where CPUs are numbered too, or -1. */
  readonly agent: number;
  /** The `hipx::Annotation`s that were open, joined by "::". */
  readonly annotation: string;
  /** For a kernel, the set that was selected at its launch. */
  readonly counters: Readonly<Record<string, number>>;
}

export interface KernelActivity extends Work {
  readonly kind: 'kernel';
  readonly mangledName: string;
  /** In blocks, of which the last may be partial. */
  readonly grid: Dimensions;
  readonly block: Dimensions;
  /** Static and dynamic together, in bytes. */
  readonly lds: number;
  readonly scratch: number;
  /** Another kernel may have run beside this one, and added to its counters. */
  readonly countersShared: boolean;
}

export interface TransferActivity extends Work {
  readonly kind: 'copy' | 'fill';
  /** Both are undefined for what HIP does by a kernel of its own inside a graph. A fill has no direction. */
  readonly bytes: bigint | undefined;
  readonly direction: Direction | undefined;
  /** HIP's ordinals, or -1 for the host. */
  readonly sourceDevice: number;
  readonly destinationDevice: number;
  /** HIP did it on the CPU, so its times are those of the call. */
  readonly onHost: boolean;
}

export type Activity = KernelActivity | TransferActivity;

// As in abi/activity.h.
const DIRECTIONS: readonly Direction[] = ['hostToHost', 'hostToDevice', 'deviceToHost', 'deviceToDevice'];
const KINDS = ['kernel', 'copy', 'fill'] as const;
const FLAGS = { corrected: 1, onHost: 2, sizeUnknown: 4, countersShared: 8 };

/** The same names recur all through a batch, and each would be a trip to the program. */
function withTextCache(thread: WaitingThread): Memory {
  const texts = new Map<bigint, string>();
  return {
    checkValid: thread.checkValid.bind(thread),
    read: thread.read.bind(thread),
    write: thread.write.bind(thread),
    lend: thread.lend.bind(thread),
    readText(address) {
      const text = texts.get(address) ?? thread.readText(address);
      texts.set(address, text);
      return text;
    },
  };
}

function dimensions(size: (axis: number) => number): Dimensions {
  return { x: size(0), y: size(1), z: size(2) };
}

function toActivity(raw: Frozen<hipx_activity>, pid: number): Activity {
  const has = (flag: keyof typeof FLAGS): boolean => (raw.flags & FLAGS[flag]) !== 0;
  const values = Array.from({ length: raw.counter_count }, (_, index) => raw.counters.at(index).value);
  const work: Work = {
    name: raw.name ?? '',
    start: raw.start,
    end: raw.end,
    submitted: raw.submitted,
    corrected: has('corrected'),
    callId: raw.call_id,
    pid,
    thread: raw.thread,
    stream: raw.stream,
    device: raw.device,
    agent: raw.agent,
    annotation: raw.annotation ?? '',
    counters: Object.fromEntries(values.map(({ name, value }) => [name ?? '', value])),
  };
  const kind = KINDS[raw.kind];
  if (kind !== 'kernel') {
    return {
      kind,
      ...work,
      bytes: has('sizeUnknown') ? undefined : raw.bytes,
      direction: has('sizeUnknown') || kind === 'fill' ? undefined : DIRECTIONS[raw.direction],
      sourceDevice: raw.source_device,
      destinationDevice: raw.destination_device,
      onHost: has('onHost'),
    };
  }
  const [items, block] = [[...raw.grid], [...raw.block]];
  return {
    kind,
    ...work,
    mangledName: raw.mangled_name ?? '',
    grid: dimensions((axis) => Math.ceil((items[axis] ?? 0) / (block[axis] || 1))),
    block: dimensions((axis) => block[axis] ?? 0),
    lds: raw.lds,
    scratch: raw.scratch,
    countersShared: has('countersShared'),
  };
}

/** Calls `hook` for each kernel, copy and fill, soon after it has ended. The record is plain data to keep. */
export function onActivity(hook: (activity: Activity) => Synchronous): HookHandle {
  const source = {
    subscribe: 'hipx_on_activity',
    event: 'hipx_activity_batch',
    title: 'onActivity',
    hook,
  } as const;
  const codec = buildCodecs().of({ kind: 'record', name: 'hipx_activity' });
  return listen(source, ({ count, stride, records }: hipx_activity_batch, thread) => {
    const bytes = new Uint8Array(count * stride);
    thread.read(records.address, bytes);
    const storage = new LocalStorage(withTextCache(thread), new DataView(bytes.buffer));
    // A hook that throws for one record still gets the others.
    const failures: unknown[] = [];
    for (let index = 0; index < count; index++) {
      try {
        hook(toActivity(codec.read(storage, index * stride) as hipx_activity, thread.pid));
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  });
}
