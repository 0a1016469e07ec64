// Starts hipx in a running process, by borrowing one of its threads for a call of pthread_create. No other thread
// is stopped, so any lock that they hold is released as usual. sdk/addon/attach/ has the code that it runs.
import { randomInt } from 'node:crypto';
import { closeSync } from 'node:fs';
import { constants } from 'node:os';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { host } from '../../bridge/host.js';
import { type Detour, DETOUR_FUNCTIONS, type StoppedThread } from '../../bridge/thread-functions.js';
import { type LoadedObject, objectsIn, PAGE_BYTES, ProcessMemory } from './loaded-code.js';
import {
  cannotAttach,
  checkDebuggable,
  checkSees,
  libraryFor,
  notPermitted,
  openMemory,
} from './obstacles.js';
import { attachedThreadOf, type Mapping, mappingsOf, procText, statOf, threadsOf } from './processes.js';

const SEARCH_MS = 10_000;
/** Before a thread that is running is considered. */
const PATIENCE_MS = 1000;
/** Another thread may be loading a large library, and the loader takes one at a time. */
const START_MS = 60_000;
const STACK_NEEDED = 32n << 10n;
const HIGHEST_ADDRESS = 1n << 47n;
const LIBC = /^(libc|libpthread|libdl)[.-]/;
const NEVER_UNLOADED = /^(ld|libc|libpthread|libdl|libm|libgcc_s|libstdc\+\+)[.-]/;

const Call = {
  futex: 202,
  recvfrom: 45,
  recvmsg: 47,
  read: 0,
  ioctl: 16,
  poll: 7,
  select: 23,
  pause: 34,
  nanosleep: 35,
  wait4: 61,
  sigsuspend: 130,
  restart: 219,
  clockNanosleep: 230,
  waitid: 247,
  pselect: 270,
  ppoll: 271,
  accept: 43,
  accept4: 288,
  sigtimedwait: 128,
  epollWait: 232,
  epollPwait: 281,
  epollPwait2: 441,
};
/** When one of these starts again, so does its timeout. */
const RESTART_TIMEOUT = [
  Call.read,
  Call.recvfrom,
  Call.recvmsg,
  Call.accept,
  Call.accept4,
  Call.sigtimedwait,
  Call.epollWait,
  Call.epollPwait,
  Call.epollPwait2,
];
const FUTEX = { operation: 0x7fn, wait: 0n, waitBitset: 9n };
const WAIT_FOR_ALL = 0x100n;

/** A wait that neither an allocator nor the loader makes, and that cannot have transferred only a part. */
function isHarmlessWait(call: number, args: readonly bigint[]): boolean {
  const [, second = 0n, third = 0n, fourth = 0n] = args;
  if (call === Call.recvfrom || call === Call.recvmsg)
    return ((call === Call.recvfrom ? fourth : third) & WAIT_FOR_ALL) === 0n;
  if (call !== Call.futex) return Object.values(Call).includes(call);
  // A lock waits while its word is not 0. Condition variables, semaphores and joins do otherwise.
  const operation = second & FUTEX.operation;
  return operation === FUTEX.waitBitset || (operation === FUTEX.wait && BigInt.asUintN(32, third) === 0n);
}

/** The best first. The main thread comes after its equals, since it is the one that signals interrupt. */
function candidatesIn(pid: number, mayBeRunning: boolean): number[] {
  const ranked = threadsOf(pid).flatMap((thread) => {
    const [call = '', ...args] = procText(`${pid}/task/${thread}/syscall`).trim().split(' ');
    if (call === 'running') return mayBeRunning && thread === pid ? [{ thread, rank: 4 }] : [];
    if (!call || statOf(thread).state !== 'S' || !isHarmlessWait(Number(call), args.map(BigInt))) return [];
    return [{ thread, rank: (RESTART_TIMEOUT.includes(Number(call)) ? 2 : 0) + Number(thread === pid) }];
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ thread }) => thread);
}

class Target {
  readonly mappings: readonly Mapping[];
  private readonly objects: readonly LoadedObject[];

  constructor(
    readonly pid: number,
    memory: ProcessMemory,
  ) {
    this.mappings = mappingsOf(pid);
    this.objects = objectsIn(memory, this.mappings);
  }

  isSafe({ pc, sp, call, args, isWaiting }: StoppedThread): boolean {
    const [code, stack] = [pc, sp].map((at) =>
      this.mappings.find(({ start, end }) => start <= at && at < end),
    );
    if (!code || !stack || sp - stack.start < STACK_NEEDED) return false;
    // Go's threads wait in code of their own, on stacks that are too small.
    if (call >= 0) return isWaiting && isHarmlessWait(call, args) && LIBC.test(basename(code.path));
    const object = this.objects.find(({ path }) => path === code.path);
    const isOwnCode = !!object && !NEVER_UNLOADED.test(basename(code.path)) && !object.find('malloc');
    return isOwnCode && stack.path === '[stack]';
  }

  detour(): Detour {
    const { pid } = this;
    const exportOf = (name: string, among: RegExp): bigint | undefined =>
      this.objects.flatMap((object) => (among.test(basename(object.path)) && object.find(name)) || [])[0];
    // A sanitizer has to know of every thread.
    const isSanitized = exportOf('__interceptor_pthread_create', /./) !== undefined;
    const functions = DETOUR_FUNCTIONS.map((name) => {
      const address = (isSanitized && exportOf(`__interceptor_${name}`, /./)) || exportOf(name, LIBC);
      if (!address) throw cannotAttach(pid, `it has no glibc with ${name}`);
      return [name, address];
    });
    const code = this.objects
      .filter(({ path }) => NEVER_UNLOADED.test(basename(path)))
      .flatMap((object) => object.roomForCode(host().addon.threads.codeBytes) ?? [])[0];
    if (!code) throw cannotAttach(pid, "its system libraries have no room for hipx's first instructions");
    const attach = exportOf('hipx_attach', /^libhipx_sdk\.so/);
    if (!attach && exportOf('hipx_add_hook', /^libhipx_sdk\.so/))
      throw cannotAttach(pid, 'it has the libhipx_sdk of an older hipx');
    const library = attach ? '' : libraryFor(pid, this.mappings);
    if (library) checkSees(pid, library);
    checkSees(pid, host().path);
    const places = { code, page: this.freePage(), hipx_attach: attach ?? 0n, library, channel: host().path };
    return { ...Object.fromEntries(functions), ...places } as Detour;
  }

  /** In the middle of the widest gap, which the process will not reach. */
  private freePage(): bigint {
    const gaps = this.mappings.map(({ start }, index) => ({
      from: this.mappings[index - 1]?.end ?? 0n,
      to: start,
    }));
    const { from, to } = gaps
      .filter((gap) => gap.to < HIGHEST_ADDRESS)
      .reduce((a, b) => (b.to - b.from > a.to - a.from ? b : a));
    return (((from + to) / 2n) & -PAGE_BYTES) + BigInt(randomInt(1 << 16)) * PAGE_BYTES;
  }
}

/** A thread that is in the driver may stop only much later, and must be released then. */
async function whileStopped(
  pid: number,
  thread: number,
  use: (stopped: StoppedThread) => boolean,
): Promise<boolean> {
  const { threads } = host().addon;
  const error = threads.interrupt(thread);
  if (error === constants.errno.EPERM && statOf(thread).isAlive) {
    checkDebuggable(pid);
    throw notPermitted(pid);
  }
  if (error !== 0) return false;
  let stopped = threads.awaitStop(thread);
  for (; stopped === 'running'; stopped = threads.awaitStop(thread)) await sleep(1);
  if (stopped === 'released') return false;
  try {
    return use(stopped);
  } finally {
    threads.release(thread);
  }
}

async function borrowThread(pid: number, memory: ProcessMemory, signal: AbortSignal): Promise<Detour> {
  const start = performance.now();
  while (performance.now() - start < SEARCH_MS && !signal.aborted) {
    // Both change with an exec, after which `memory` is no longer the process's.
    const identity = (): string => procText(`${pid}/stat`).split(' ').slice(-8, -1).join();
    const before = identity();
    const target = new Target(pid, memory);
    if (!statOf(pid).isAlive) throw cannotAttach(pid, 'it has ended');
    const detour = target.detour();
    const divert = (thread: number): Promise<boolean> =>
      whileStopped(
        pid,
        thread,
        (stopped) =>
          target.isSafe(stopped) && identity() === before && host().addon.threads.divert(thread, detour),
      );
    for (const thread of candidatesIn(pid, performance.now() - start > PATIENCE_MS)) {
      if (await divert(thread)) return detour;
    }
    await sleep(10);
  }
  throw cannotAttach(pid, 'none of its threads has come to a place where it can safely be borrowed');
}

/** Gives the thread that lives for as long as the process is attached. Throws a HipxError if it cannot. */
export async function inject(pid: number, signal: AbortSignal): Promise<number> {
  checkDebuggable(pid);
  const descriptor = openMemory(pid);
  try {
    const memory = new ProcessMemory(descriptor);
    const earlier = attachedThreadOf(pid);
    const { page } = await borrowThread(pid, memory, signal);
    for (
      const start = performance.now();
      performance.now() - start < START_MS && !signal.aborted;
      await sleep(5)
    ) {
      const results = memory.bytes(page, 16);
      if (results.readBigUInt64LE(0) !== 0n)
        throw cannotAttach(pid, memory.text(results.readBigUInt64LE(0), 1000));
      if (results.readBigUInt64LE(8) !== 0n) throw cannotAttach(pid, 'it cannot start another thread');
      if (!statOf(pid).isAlive) throw cannotAttach(pid, 'it has ended');
      const thread = attachedThreadOf(pid);
      if (thread && thread !== earlier) return thread;
    }
    throw cannotAttach(pid, 'hipx has not started in it. One of its threads may be stuck in the loader');
  } finally {
    closeSync(descriptor);
  }
}
