// Readies the GPU's table for each launch, and remembers the launch in case it turns out to have a finding.
import { entryOf } from '../../base/group.js';
import { type CallStack, type Launch, onLaunch, type Operation } from '../../core.js';
import { type CheckedProcess, isIdle, type Processes, WAIT_LIMIT_MS } from './checked-process.js';
import type { PassedPointer } from './memory/placement.js';
import { addHostMemory, reachesAllHostMemory } from './runtime-memory.js';

/** More than the queues of a process can hold. */
const MOST_REMEMBERED = 2 ** 16;

export interface PastLaunch {
  readonly mangledName: string;
  readonly function: string;
  readonly stack: CallStack;
  readonly pointers: readonly PassedPointer[];
  readonly ldsBytes: number;
}

function pointersOf({ pointers, kernel }: Launch): PassedPointer[] {
  return pointers.map(({ address, argument, isGuess, fieldOffset }) => {
    const { offset = 0, name = '' } = kernel.parameters[argument] ?? {};
    return { address, argument, isGuess, fieldOffset, offset: offset + fieldOffset, name };
  });
}

class ProcessLaunches {
  /** A graph has many launches in one call. */
  readonly byCall = new Map<bigint, PastLaunch[]>();
  count = 0;
  /** By device: the streams on which kernels may still be running. */
  readonly busyStreams = new Map<number, Set<Operation['stream']>>();
  readonly reachesHost = reachesAllHostMemory();
}

export class Launches {
  private readonly all = new Map<CheckedProcess, ProcessLaunches>();

  /** `isChecked` says whether a launch of the hook's process runs with the probes. */
  constructor(processes: Processes, isChecked: (launch: Launch) => boolean) {
    onLaunch((launch) => {
      if (launch.captured) return;
      const process = processes.current();
      const { memory } = process;
      process.hasLaunched = true;
      const own = entryOf(this.all, process, () => new ProcessLaunches());
      const { pointers } = this.remember(own, launch);
      // A call that failed to allocate has left this behind.
      process.requests.delete(launch.thread);
      if (own.reachesHost) addHostMemory(process);
      for (const { allocation } of launch.pointers) if (allocation?.id === 0) memory.addOther(allocation);
      for (const { address } of pointers) memory.allowUndeclared(address);
      if (!isChecked(launch))
        for (const { address } of pointers)
          for (const block of memory.allocationsIn(address)) memory.dropBits(block);

      const { device, stream } = launch;
      const busy = entryOf(own.busyStreams, device, () => new Set());
      const start = (): void => {
        if (memory.hasPostponed(device)) for (const each of [...busy]) if (isIdle(each)) busy.delete(each);
        if (busy.size === 0) memory.applyPostponed(device);
        busy.add(stream);
        memory.table.upload();
      };
      if (!memory.hasPostponed(device) || launch.inGraph) return start();
      launch.waitAtMost(WAIT_LIMIT_MS);
      launch.before(start);
    });
  }

  /** Without a call, as when HIP submits from a thread of its own, the kernel's latest launch has to serve. */
  find(process: CheckedProcess, callId: bigint, mangledName: string): PastLaunch[] {
    const calls = this.all.get(process)?.byCall;
    const isOwn = (launch: PastLaunch): boolean => launch.mangledName === mangledName;
    const launches = calls?.get(callId) ?? [...(calls?.values() ?? [])].findLast((each) => each.some(isOwn));
    return launches?.filter(isOwn) ?? [];
  }

  private remember(own: ProcessLaunches, launch: Launch): PastLaunch {
    const { byCall } = own;
    const { kernel, callId, dynamicLds } = launch;
    const siblings = entryOf(byCall, callId, () => []);
    const past = {
      mangledName: kernel.mangledName,
      function: launch.function,
      stack: siblings[0]?.stack ?? launch.stack,
      pointers: pointersOf(launch),
      ldsBytes: kernel.staticLds + dynamicLds,
    };
    siblings.push(past);
    own.count++;
    for (const [oldest, { length }] of byCall) {
      if (own.count <= MOST_REMEMBERED || oldest === callId) break;
      byCall.delete(oldest);
      own.count -= length;
    }
    return past;
  }
}
