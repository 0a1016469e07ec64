// Records of finished device work.
import type { hipx_activity, hipx_activity_batch } from '#generated/internal';

import { ACTIVITY_FLAG } from '../api/abi-enums.js';
import { type Activity, directionOf, gridInBlocks, type Work } from '../api/activity-record.js';
import { ACTIVITY_KINDS } from '../api/enums.js';
import { LocalStorage, type Memory } from '../api/storage.js';
import type { Frozen } from '../api/values.js';
import { entryOf } from '../base/group.js';
import { ToolExit } from '../base/tool-status.js';
import { host } from '../bridge/host.js';
import type { HookHandle, Synchronous } from '../bridge/subscription.js';
import type { WaitingThread } from '../bridge/waiting-thread.js';
import { structCodec } from '../api/build-schema.js';
import { listen } from '../hooks/events.js';
import { native } from '../hooks/functions.js';
import type { Dimensions } from '../api/kernel-types.js';
import {
  type PassedArgument,
  passedArguments,
  type PlacedParameter,
  bytesSpannedBy,
} from '../api/passed-arguments.js';
import { readParameter } from './operations/launch.js';

/** The same names recur all through a batch, and each would be a trip to the program. */
function withTextCache(thread: WaitingThread): Memory {
  const texts = new Map<bigint, string>();
  return {
    checkValid: thread.checkValid.bind(thread),
    read: thread.read.bind(thread),
    write: thread.write.bind(thread),
    lend: thread.lend.bind(thread),
    readText: (address) => entryOf(texts, address, () => thread.readText(address)),
  };
}

function dimensions([x = 0, y = 0, z = 0]: Iterable<number>): Dimensions {
  return { x, y, z };
}

/** `functionNames` is by address, for one batch. */
function toActivity(raw: Frozen<hipx_activity>, pid: number, functionNames: Map<bigint, string>): Activity {
  const { library_function: called, library_call_id: id } = raw;
  const has = (flag: keyof typeof ACTIVITY_FLAG): boolean => (raw.flags & ACTIVITY_FLAG[flag]) !== 0;
  const values = Array.from({ length: raw.counter_count }, (_, index) => raw.counters.at(index).value);
  const work: Work = {
    name: raw.name ?? '',
    start: raw.start,
    end: raw.end,
    submitted: raw.submitted,
    corrected: has('timeCorrected'),
    callId: raw.call_id,
    ...(!called.isNull && {
      libraryCall: { id, name: entryOf(functionNames, called.address, () => called.value.hook_name ?? '') },
    }),
    pid,
    thread: raw.thread,
    stream: raw.stream,
    streamId: raw.stream_id,
    device: raw.device,
    agentId: raw.agent,
    annotation: raw.annotation ?? '',
    counters: Object.fromEntries(values.map(({ name, value }) => [name ?? '', value])),
  };
  const kind = ACTIVITY_KINDS[raw.kind] ?? 'kernel';
  if (kind !== 'kernel') {
    return {
      kind,
      ...work,
      bytes: has('sizeUnknown') ? undefined : raw.bytes,
      direction: directionOf(kind, raw.flags, raw.direction),
      sourceDevice: raw.source_device,
      destinationDevice: raw.destination_device,
      onHost: has('onHost'),
      pageable: has('pageable'),
    };
  }
  const block = dimensions(raw.block);
  return {
    kind,
    ...work,
    mangledName: raw.mangled_name ?? '',
    grid: gridInBlocks(dimensions(raw.grid), block),
    block,
    lds: raw.lds,
    scratch: raw.scratch,
    countersShared: has('countersShared'),
  };
}

/**
 * In a hook: the identity of the stream that a handle means to the calling thread now. It is a number from 1
 * that no other stream of the process ever has.
 */
export function streamIdOf(stream: bigint): bigint {
  return native.hipx_stream_id(stream);
}

/** `known` has the parameters of the kernels of one batch. */
function argumentsOf(
  raw: hipx_activity,
  thread: WaitingThread,
  known: Map<number, PlacedParameter[]>,
): PassedArgument[] {
  const parameters = entryOf(known, raw.kernel_id, () => {
    const { parameters: first, parameter_count: length } = raw.signature.value;
    return Array.from({ length }, (_, index) => readParameter(first.at(index).value));
  });
  const bytes = new Uint8Array(bytesSpannedBy(parameters));
  thread.read(raw.arguments, bytes);
  return passedArguments(parameters, new DataView(bytes.buffer));
}

/**
 * Calls `hook` for each kernel, copy and fill, soon after it has ended. The record is plain data to keep. With `args`,
 * a kernel's has its arguments, at the cost of a trip to the program.
 */
export function onActivity(
  hook: (activity: Activity) => Synchronous,
  { args = false }: { args?: boolean } = {},
): HookHandle {
  const source = {
    subscribe: 'hipx_on_activity',
    event: 'hipx_activity_batch',
    title: 'onActivity',
    hook,
  } as const;
  const codec = structCodec('hipx_activity');
  return listen(source, ({ count, stride, records }: hipx_activity_batch, thread) => {
    const bytes = new Uint8Array(count * stride);
    thread.read(records.address, bytes);
    const storage = new LocalStorage(withTextCache(thread), new DataView(bytes.buffer));
    const functionNames = new Map<bigint, string>();
    const parameters = new Map<number, PlacedParameter[]>();
    // A hook that throws for one record still gets the others.
    const failures: unknown[] = [];
    for (let index = 0; index < count; index++) {
      try {
        const raw = codec.read(storage, index * stride) as hipx_activity;
        const activity = toActivity(raw, thread.pid, functionNames);
        const hasArguments = args && activity.kind === 'kernel' && raw.arguments !== 0n;
        hook(hasArguments ? { ...activity, args: argumentsOf(raw, thread, parameters) } : activity);
      } catch (error) {
        if (error instanceof ToolExit) throw error;
        failures.push(error);
      }
      host().noteProgress();
    }
    if (failures.length > 0) throw failures[0];
  });
}
