// The span in which a process uses a GPU, and what a tool can set up there.
import { closeSync, openSync, writeSync } from 'node:fs';

import type { hsa_agent_t } from '#generated/api';
import type { hipx_device_event } from '#generated/internal';

import { checkedInteger } from '../api/scalars.js';
import type { HookHandle, Synchronous } from '../bridge/subscription.js';
import { type WaitingThread, waitingThread } from '../bridge/waiting-thread.js';
import { listen } from '../hooks/events.js';
import { checkNative, native } from '../hooks/functions.js';
import { type Address, checkedAddress, checkedBytes } from '../hooks/memory.js';
import { Region } from '../formats/code/region.js';
import { type Code, nativeCode } from './tool-code.js';

/** Memory that a GPU and the tool both see. It can be read at any time, even after the program has crashed. */
export interface SharedBuffer {
  /** For the GPU. */
  readonly address: bigint;
  readonly size: number;
  /** A copy; by default, of all of it. */
  read(start?: number, length?: number): Buffer;
  write(data: ArrayBufferView, start?: number): void;
  /** Ends the tool's use of it, so that its memory goes with the process. Otherwise it lasts until it is garbage. */
  release(): void;
}

/** One GPU of one process. Its methods also work in that process's later hooks. */
export interface Device {
  /** Among HSA's GPUs, which is HIP's ordinal unless HIP_VISIBLE_DEVICES is set. */
  readonly index: number;
  readonly pid: number;
  readonly agent: hsa_agent_t;
  /** "gfx90a" */
  readonly architecture: string;
  /** ROCr's own, for a handler that passes traps on. Unknown if HSA started before the tool. */
  readonly runtimeTrapHandler: { readonly entry: bigint; readonly memory: bigint } | undefined;
  /** The address of zeroed memory on this GPU, which lasts until HSA shuts down. */
  alloc(size: number | bigint): bigint;
  /** The same in fine-grained host memory. */
  allocShared(size: number | bigint): SharedBuffer;
  /** Makes the kernel `name`, or the only one, the trap handler. It finds `memory` in its TMA registers. */
  setTrapHandler(code: Code, options?: { readonly name?: string; readonly memory?: Address }): void;
  restoreTrapHandler(): void;
  /** Its process keeps the file of each code object that it loads from now on, for `launch.code`. */
  keepCodeObjects(): void;
}

let openBuffers: FinalizationRegistry<number> | undefined;

const descriptors = new WeakMap<SharedBuffer, number>();

/** That of the file behind the buffer, until it is released. */
export function descriptorOf(buffer: SharedBuffer): number {
  return descriptors.get(buffer) ?? -1;
}

function sharedBuffer(address: bigint, size: number, descriptor: number): SharedBuffer {
  let content: Region | undefined = Region.ofFile(descriptor, size, 'the buffer');
  (openBuffers ??= new FinalizationRegistry(closeSync)).register(content, descriptor, content);
  const buffer: SharedBuffer = {
    address,
    size,
    read(start = 0, length = size - start) {
      if (!content) throw new Error('the buffer has been released');
      const offset = Number(checkedInteger(start, 64, false, 'an offset'));
      return content.read(offset, Number(checkedInteger(length, 64, false, 'a size')), 'what was asked for');
    },
    write(data, start = 0) {
      if (!content) throw new Error('the buffer has been released');
      const [bytes, offset] = [checkedBytes(data), Number(checkedInteger(start, 64, false, 'an offset'))];
      content.part(offset, bytes.length, 'what is to be written');
      for (let done = 0; done < bytes.length;)
        done += writeSync(descriptor, bytes, done, bytes.length - done, offset + done);
    },
    release() {
      if (content && openBuffers?.unregister(content)) closeSync(descriptor);
      content = undefined;
    },
  };
  descriptors.set(buffer, descriptor);
  return buffer;
}

function deviceOf(event: hipx_device_event, { pid }: WaitingThread): Device {
  const { index, agent, runtime_trap_handler: entry, runtime_trap_memory: memory } = event;
  const ownAgent = (user: string): bigint => {
    const caller = waitingThread(`device.${user}`).pid;
    if (caller !== pid) throw new Error(`this device belongs to process ${pid}, not to ${caller}`);
    return agent;
  };
  const bytes = (size: number | bigint): bigint => checkedInteger(size, 64, false, 'a size');
  return {
    index,
    pid,
    agent: agent as hsa_agent_t,
    architecture: event.architecture ?? '',
    runtimeTrapHandler: entry === 0n ? undefined : { entry, memory },
    alloc(size) {
      const address = { value: 0n };
      checkNative(native.hipx_device_alloc(ownAgent('alloc'), bytes(size), address));
      return address.value;
    },
    allocShared(size) {
      const address = { value: 0n };
      const descriptor = native.hipx_device_alloc_shared(ownAgent('allocShared'), bytes(size), address);
      checkNative(descriptor);
      return sharedBuffer(address.value, Number(size), openSync(`/proc/${pid}/fd/${descriptor}`, 'r+'));
    },
    setTrapHandler(code, { name, memory = 0n } = {}) {
      const gpu = ownAgent('setTrapHandler');
      checkNative(
        native.hipx_device_set_trap_handler(gpu, ...nativeCode(code), name ?? null, checkedAddress(memory)),
      );
    },
    restoreTrapHandler() {
      checkNative(native.hipx_device_restore_trap_handler(ownAgent('restoreTrapHandler')));
    },
    keepCodeObjects() {
      ownAgent('keepCodeObjects');
      native.hipx_keep_code_objects();
    },
  };
}

/** Calls `hook` for each GPU, before a process first makes a queue or loads code there. It cannot call HIP. */
export function onDeviceReady(hook: (device: Device) => Synchronous): HookHandle {
  return listen(
    {
      subscribe: 'hipx_on_device_ready',
      event: 'hipx_device_event',
      title: 'onDeviceReady',
      hook,
      underLocks: true,
    },
    (event: hipx_device_event, thread) => hook(deviceOf(event, thread)),
  );
}

/** Calls `hook` for each GPU in use, at the last moment at which its memory can be read. Not after a crash. */
export function onShutdown(hook: (device: Device) => Synchronous): HookHandle {
  return listen(
    { subscribe: 'hipx_on_shutdown', event: 'hipx_device_event', title: 'onShutdown', hook },
    (event: hipx_device_event, thread) => hook(deviceOf(event, thread)),
  );
}
