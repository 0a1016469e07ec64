// Code objects as the program loads them, and their kernels.
import { crc32 } from 'node:zlib';

import type { hipx_code_kernel, hipx_code_object_event, hipx_kernel_code } from '#generated/internal';

import type { HookHandle, Synchronous } from '../bridge/subscription.js';
import { type WaitingThread, waitingThread } from '../bridge/waiting-thread.js';
import { structCodec } from '../api/build-schema.js';
import { listen } from '../hooks/events.js';
import { checkNative, native } from '../hooks/functions.js';
import { memory } from '../hooks/memory.js';
import { type Code, nativeCode, type ReplaceOptions } from './tool-code.js';

/** Plain data, but for `replace`, which works only within the hook that got the kernel. */
export interface CodeKernel {
  /** Demangled. */
  readonly name: string;
  readonly mangledName: string;
  /** The `id` of its code object, or 0 if that was loaded before hipx arrived. */
  readonly codeObjectId: number;
  /** In bytes. */
  readonly staticLds: number;
  readonly scratch: number;
  readonly kernargSize: number;
  readonly vgprs: number;
  readonly agprs: number;
  readonly sgprs: number;
  /** Runs a kernel of `code` whenever this one is launched. Throws if it cannot take its place. */
  replace(code: Code, options?: ReplaceOptions): void;
}

/** The program's own code object, whatever replaces it. What has been read of it stays valid after the hook. */
export interface CodeObject {
  /** Counts the process's loads from 1. */
  readonly id: number;
  /** libplugintercept's co-load-id; 0 for a file. */
  readonly loadId: number;
  readonly pid: number;
  /** As `Device.index`. */
  readonly gpu: number;
  /** The HSA function that took the bytes. */
  readonly source: string;
  /** Where the program had them; 0 for a file. */
  readonly address: bigint;
  readonly size: number;
  /** "gfx90a:xnack-" */
  readonly target: string;
  readonly bytes: Buffer;
  /** zlib's CRC-32 of the bytes. */
  readonly crc32: number;
  readonly kernels: readonly CodeKernel[];
  /** Those with this plain, demangled or mangled name. */
  kernelsNamed(name: string): CodeKernel[];
  /** Loads `code` instead. Throws if it is for another GPU, or if a kernel's arguments differ. */
  replace(code: Code): void;
}

type Replace = (bytes: Uint8Array, size: bigint, name: string | null) => number;

function readKernel(
  read: (cell: { value: Partial<hipx_code_kernel> }) => number,
  replace: Replace,
): CodeKernel | undefined {
  const thread = waitingThread('a kernel');
  const cell = { value: { size: structCodec('hipx_code_kernel').size } };
  if (read(cell) < 0) return undefined;
  const kernel = cell.value as hipx_code_kernel;
  return {
    name: kernel.name ?? '',
    mangledName: kernel.mangled_name ?? '',
    codeObjectId: kernel.code_object_id,
    staticLds: kernel.lds_size,
    scratch: kernel.scratch_size,
    kernargSize: kernel.kernarg_size,
    vgprs: kernel.vgpr_count,
    agprs: kernel.agpr_count,
    sgprs: kernel.sgpr_count,
    replace(code, { name } = {}) {
      thread.checkValid();
      checkNative(replace(...nativeCode(code), name ?? null));
    },
  };
}

function kernelsOf(load: bigint, name: string | null): CodeKernel[] {
  const indices: number[] = [];
  for (let index = -1; (index = native.hipx_code_object_find_kernel(load, name, index + 1)) >= 0;)
    indices.push(index);
  return indices.flatMap(
    (index) =>
      readKernel(
        (cell) => native.hipx_code_object_get_kernel(load, index, cell),
        (...code) => native.hipx_code_object_replace_kernel(load, index, ...code),
      ) ?? [],
  );
}

function codeObjectOf(event: hipx_code_object_event, thread: WaitingThread): CodeObject {
  const load = (): bigint => {
    thread.checkValid();
    return event.load;
  };
  let bytes: Buffer | undefined;
  let checksum: number | undefined;
  let kernels: CodeKernel[] | undefined;
  const readBytes = (): Buffer => (bytes ??= memory.read(event.bytes, event.byte_count));
  return {
    id: event.id,
    loadId: event.load_id,
    pid: thread.pid,
    gpu: event.gpu,
    source: event.source ?? '',
    address: event.address,
    size: Number(event.byte_count),
    target: event.target ?? '',
    get bytes() {
      return readBytes();
    },
    get crc32() {
      return (checksum ??= crc32(readBytes()));
    },
    get kernels() {
      return (kernels ??= kernelsOf(load(), null));
    },
    kernelsNamed(name) {
      if (typeof name !== 'string') throw new TypeError("a kernel's name is a string");
      return kernelsOf(load(), name);
    },
    replace(code) {
      checkNative(native.hipx_code_object_replace(load(), ...nativeCode(code)));
    },
  };
}

/** Calls `hook` before each code object is loaded on a GPU. It cannot call HIP. */
export function onCodeObject(hook: (codeObject: CodeObject) => Synchronous): HookHandle {
  const source = {
    subscribe: 'hipx_on_code_object',
    event: 'hipx_code_object_event',
    title: 'onCodeObject',
  } as const;
  return listen({ ...source, hook, underLocks: true }, (event: hipx_code_object_event, thread) => {
    const returned = hook(codeObjectOf(event, thread));
    event.completed = 1;
    return returned;
  });
}

export function codeOfKernel(kernelId: number): hipx_kernel_code {
  const cell = { value: { size: structCodec('hipx_kernel_code').size } };
  checkNative(native.hipx_kernel_get_code(kernelId, cell));
  return cell.value as hipx_kernel_code;
}

/** From any hook: the loaded kernel that HSA calls by this kernel object. */
export function kernelAt(kernelObject: bigint): CodeKernel | undefined {
  return readKernel(
    (cell) => native.hipx_kernel_at(kernelObject, cell),
    (...code) => native.hipx_kernel_replace(kernelObject, ...code),
  );
}
