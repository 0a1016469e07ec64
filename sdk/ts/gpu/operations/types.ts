// The types of what onLaunch, onCopy, onFill, onAlloc and onFree are given.
import type { hipError_t, hipStream_t } from '#generated/api';

import type { CallStack } from '../../api/call-stack.js';
import type { Direction, MemoryKind } from '../../api/enums.js';
import type { Dimensions, ElementType } from '../../api/kernel-types.js';
import type { Readable } from '../../api/readable.js';
import type { Synchronous } from '../../bridge/subscription.js';
import type { Code, ReplaceOptions } from '../tool-code.js';
import type { Address } from '../../hooks/memory.js';
import type { HookedProcess } from '../../hooks/process.js';

export interface MemoryRange {
  readonly address: bigint;
  /** In bytes. */
  readonly size: bigint;
}

/** Plain data, which stays valid after the hook. An array's address is its handle. */
export interface Allocation extends MemoryRange {
  readonly kind: MemoryKind;
  readonly device: number;
  /** Counts from 1 in each process. 0 if hipx did not see it made, as for a `__device__` variable. */
  readonly id: number;
}

export interface BufferDeclaration {
  readonly address: Address;
  /** In bytes. */
  readonly size: number | bigint;
  readonly name?: string;
  readonly element?: ElementType;
}

/** A part of an allocation that `declareBuffer` has named. Buffers may overlap, as views of one tensor do. */
export interface DeclaredBuffer extends MemoryRange {
  readonly name: string;
  readonly element: ElementType | undefined;
  readonly process: HookedProcess;
  /** Rises with each declaration. */
  readonly id: number;
}

/** An address that an operation uses. Its memory can be reached in `before` and `after`. */
export interface DevicePointer extends MemoryRange, Readable {
  /** Absent for null, for freed memory and for the host's ordinary memory. */
  readonly allocation: Allocation | undefined;
  /** The declared buffer that it leads into. Its `element` goes before the kernel's. */
  readonly buffer: DeclaredBuffer | undefined;
  /** From the start of the allocation. */
  readonly offset: bigint;
  /** A kernel's pointer reaches to the end of that buffer or of its allocation, or has 0. A copy's reaches its last byte. */
  readonly size: bigint;
  readonly element: ElementType | undefined;
  readonly isConst: boolean;
  write(data: ArrayBufferView, start?: number | bigint): void;
}

export interface ArgumentPointer extends DevicePointer {
  /** The position of the argument that it is, or is in. */
  readonly argument: number;
  /** It is 8 bytes of a struct that happen to lead into an allocation. */
  readonly isGuess: boolean;
  /** Where in that struct. */
  readonly fieldOffset: number;
}

export interface KernelParameter {
  /** Empty unless the code object or `declareKernel` has it. */
  readonly name: string;
  /** As in C++: "float const*". Empty for an `extern "C"` kernel. */
  readonly typeName: string;
  readonly type: ElementType | 'pointer' | 'bytes';
  /** What a pointer points to; for a vector or a complex number, its parts. */
  readonly element: ElementType | undefined;
  readonly isConst: boolean;
  readonly offset: number;
  readonly size: number;
}

/** For `declareKernel`: as in C, such as "const half* x", or those facts of a parameter that are to change. */
export type ParameterDeclaration =
  string | Partial<Pick<KernelParameter, 'name' | 'type' | 'element' | 'isConst'>>;

/** Plain data, and the same object for each launch of a loaded kernel. */
export interface KernelSignature {
  /** Demangled: "void ns::scale<float>(float*, int)". */
  readonly name: string;
  /** "ns::scale". */
  readonly plainName: string;
  readonly mangledName: string;
  /** In bytes. */
  readonly staticLds: number;
  readonly parameters: readonly KernelParameter[];
}

/** What all operations have. Like a hook's arguments, it is valid only in the hook and in its callbacks. */
export interface Operation {
  /** The function that was called: "hipMemcpyAsync". */
  readonly function: string;
  /** That call's `id`. The operations of a batch or a graph share it. */
  readonly callId: bigint;
  readonly pid: number;
  readonly thread: number;
  readonly stream: hipStream_t;
  /** HIP's ordinal. */
  readonly device: number;
  /** It is being added to a graph, and does not run now. */
  readonly captured: boolean;
  /** Of the thread that made the call. It costs nothing unless it is read. */
  readonly stack: CallStack;
}

/** An operation that has not been made yet. */
export interface PendingOperation extends Operation {
  /** The call is not made, and the program gets `result`: by default, success. */
  skip(result?: hipError_t): void;
  /** Calls `callback` once the stream's earlier work has ended, just before the call. It may still change it. */
  before(callback: (operation: this) => Synchronous): void;
  /** Calls `callback` once the operation has ended or failed, before the call returns. */
  after(callback: (operation: this) => Synchronous): void;
  /**
   * Each wait for `before`, `after` or `snapshot` then ends after this long, so that a kernel which waits for
   * later work cannot deadlock. The callbacks still run; if the operation has not ended, `result` is hipErrorNotReady.
   */
  waitAtMost(milliseconds: number): void;
  /** In `after` and `snapshot`: what the call returned, or else the error of waiting for it. */
  readonly result: hipError_t | undefined;
}

/** 64-bit integers are `bigint`. A struct, an enum or a value of unknown type is its bytes, which are live. */
export type KernelArgument = number | bigint | boolean | ArgumentPointer | Buffer | undefined;

export interface SnapshotBuffer<Range extends MemoryRange = ArgumentPointer> {
  /** The range or pointer that was asked for. */
  readonly range: Range;
  readonly before: Readable;
  readonly after: Readable;
}

/** Runs of addresses are the start and the end of each in turn, ascending. Their bytes lie end to end. */
export interface TouchedMemory {
  /** What the kernel read before writing it. Its own arguments are left out. */
  readonly readRuns: BigUint64Array;
  readonly readBytes: number;
  readonly read: Readable;
  readonly writtenRuns: BigUint64Array;
  readonly writtenBytes: number;
  /** What was there before the kernel, and after it. */
  readonly overwritten: Readable;
  readonly written: Readable;
  /** How many of the written bytes could not be read back, as those beyond an allocation. They read as 0. */
  readonly lostBytes: number;
}

/** The code object of a launched kernel, or of the one that replaces it at every launch. */
export interface LaunchedCodeObject {
  /** As in `KernelIdentity`. */
  readonly codeObjectId: number;
  /** Where it lies on the GPU. */
  readonly image: MemoryRange;
  /** Its ELF file, in the program's memory. */
  readonly file: MemoryRange;
}

/** It is held in the program's process, and freed when the callback returns. */
export interface Snapshot<Range extends MemoryRange = ArgumentPointer> {
  readonly buffers: readonly SnapshotBuffer<Range>[];
  /** After `snapshotTouched`, unless there is an error. */
  readonly touched: TouchedMemory | undefined;
  /** Why it could not be taken. Reading it then throws this. */
  readonly error: string | undefined;
  /** Holds it past the callback, as when `waitAtMost` did not wait for its kernel. */
  keep(): KeptSnapshot<Range>;
}

/** Use it in any later hook of the same process. */
export interface KeptSnapshot<Range extends MemoryRange = ArgumentPointer> {
  /** Nothing until its kernel has ended. What it gives is valid until that hook returns. */
  poll(): Snapshot<Range> | undefined;
  release(): void;
}

export interface Launch extends PendingOperation {
  readonly kernel: KernelSignature;
  /** How many launches of a kernel of this name the process has made before. Captured ones do not count. */
  readonly index: number;
  /** Its graph is being launched. It cannot be changed, and has `snapshot` but neither `before` nor `after`. */
  readonly inGraph: boolean;
  /** In a graph: it rises through the kernels, copies and fills, each after those that it depends on. */
  readonly graphPosition: number;
  /** In blocks. */
  grid: Dimensions;
  block: Dimensions;
  /** All its blocks run at once, and may wait for each other. */
  readonly cooperative: boolean;
  /** The grid in threads, of which the last block along an axis may have fewer than the others. */
  readonly threads: Dimensions;
  /** Undefined unless it was loaded after `device.keepCodeObjects`, or under `onInstrument`. */
  readonly code: LaunchedCodeObject | undefined;
  /** Bytes for each block, besides `kernel.staticLds`. */
  dynamicLds: number;
  /** One that the program failed to pass is undefined. A pointer may be assigned an address. */
  readonly args: KernelArgument[];
  /** The pointer arguments, and guesses at those inside structs, in order. */
  readonly pointers: readonly ArgumentPointer[];
  /**
   * Set it to false, and this launch runs without the probes of `onInstrument`, in a graph too. A later hook cannot
   * undo that.
   */
  instrumented: boolean;
  /**
   * Runs a kernel of `code` instead, this once, and in a graph too. Throws if it cannot take this one's place. A
   * captured launch is replaced when its graph is launched, and the hook is called again.
   */
  replace(code: Code, options?: ReplaceOptions): void;
  /** Copies what each pointer with an allocation reaches, just before and just after the kernel. */
  snapshot(callback: (snapshot: Snapshot, launch: Launch) => Synchronous): void;
  snapshot<Range extends MemoryRange>(
    ranges: readonly Range[],
    callback: (snapshot: Snapshot<Range>, launch: Launch) => Synchronous,
  ): void;
  /** Copies just the bytes that the kernel reads and writes, wherever they are. It must have had `markAccesses`. */
  snapshotTouched(callback: (snapshot: Snapshot<never>, launch: Launch) => Synchronous): void;
}

/** One end of a copy. For an array, its address and size are 0. */
export interface Region extends DevicePointer {
  /** Bytes from one row to the next, and from one slice to the next. */
  readonly pitch: bigint;
  readonly slicePitch: bigint;
}

export interface Transfer extends PendingOperation {
  get dst(): Region;
  set dst(address: Address);
  /** In bytes: `width * height * depth`. It can be changed if there is one row. */
  size: bigint;
  /** In bytes. */
  readonly width: bigint;
  readonly height: bigint;
  readonly depth: bigint;
  readonly isAsync: boolean;
  /** Its graph is being launched. It cannot be changed and has no `before`, and `after` waits for the whole graph. */
  readonly inGraph: boolean;
  /** As in `Launch`. */
  readonly graphPosition: number;
  /** A host function runs later in its graph, and may write the host's memory. */
  readonly precedesHostFunction: boolean;
}

export interface Copy extends Transfer {
  get src(): Region;
  set src(address: Address);
  /** From where the memory is, whatever the call says. Managed memory counts as the device's. */
  readonly direction: Direction;
}

export interface Fill extends Transfer {
  value: number;
  /** 1, 2 or 4 bytes. */
  readonly valueSize: number;
}

/** An allocation that has just been made. */
export interface Alloc extends Operation, Allocation {}

/** One that is about to be. */
export interface AllocRequest extends Operation, Pick<PendingOperation, 'skip'> {
  readonly kind: MemoryKind;
  /** It can be changed unless the memory is pitched or an array. */
  size: bigint;
}

export interface Free extends PendingOperation {
  readonly address: bigint;
  /** Absent if no allocation starts at the address, as when it is freed twice. */
  readonly allocation: Allocation | undefined;
}

/** A plain, demangled or mangled name; or an expression that matches the plain or the demangled one. */
export type KernelFilter = string | RegExp;
