// What a record of finished device work holds, whether it comes from the program or from a trace.
import { ACTIVITY_FLAG } from './abi-enums.js';
import { type Direction, DIRECTIONS } from './enums.js';
import type { Dimensions } from './kernel-types.js';
import type { PassedArgument } from './passed-arguments.js';

/** A call of a library that `hipx api add` has added. */
export interface LibraryCall {
  /** That of the call, as its hooks and its record in a trace have it. */
  readonly id: bigint;
  readonly name: string;
}

export interface Work {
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
  /** The innermost call of an added library that it was submitted within, such as rocblas_sgemm. */
  readonly libraryCall?: LibraryCall | undefined;
  readonly pid: number;
  readonly thread: number;
  /** The call's handle. Several streams can have the same, so tell them apart by `streamId`. */
  readonly stream: bigint;
  /** As `streamIdOf` gives it. 0n for work that is no stream's, and in a trace that holds no identities. */
  readonly streamId: bigint;
  /** HIP's ordinal, or -1. */
  readonly device: number;
  /** The node in the driver's topology, where CPUs are numbered too, or -1. */
  readonly agentId: number;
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
  /** What it was given, if that is known. `onActivity` reads it only on request. */
  readonly args?: readonly PassedArgument[] | undefined;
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
  /** A copy between the device and memory of the host's that is neither pinned nor registered. */
  readonly pageable?: boolean;
}

export type Activity = KernelActivity | TransferActivity;

export function directionOf(kind: Activity['kind'], flags: number, direction: number): Direction | undefined {
  return kind === 'copy' && !(flags & ACTIVITY_FLAG.sizeUnknown) ? DIRECTIONS[direction] : undefined;
}

export function gridInBlocks(workItems: Dimensions, block: Dimensions): Dimensions {
  const blocks = (axis: keyof Dimensions): number => Math.ceil(workItems[axis] / (block[axis] || 1));
  return { x: blocks('x'), y: blocks('y'), z: blocks('z') };
}
