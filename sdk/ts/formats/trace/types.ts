// The types of what openTrace gives.
import type { Domain } from '../../api/libraries.js';
import type { KernelActivity, LibraryCall, TransferActivity } from '../../api/activity-record.js';
import type { MemoryKind } from '../../api/enums.js';
import type { CallStack } from '../../api/call-stack.js';
import type { PassedArgument } from '../../api/passed-arguments.js';
import type { Gap } from '../../api/gap.js';
import type { Meaning } from '../../api/schema.js';
import type { Dimensions } from '../../api/kernel-types.js';

/** A traced process. One that started tracing several times is listed once for each. */
export interface TracedProcess {
  /** Its file. */
  readonly path: string;
  readonly host: string;
  readonly pid: number;
  /** In an MPI or Slurm job. */
  readonly rank?: number;
  readonly command: readonly string[];
  /** It ran on the virtual GPU, so its device times say nothing of hardware. */
  readonly virtualGpu: boolean;
  /** Tracing ended in good order: the process was not killed, and did not crash. */
  readonly finished: boolean;
  /** Records that the disk had no room for. */
  readonly dropped: number;
  /** Pieces of device work that had not ended when tracing did. */
  readonly missing: number;
  /** Of the headers by which its calls were recorded. */
  readonly hipVersion: string;
  /** All that its file says of it, such as its `runtimes`, as docs/trace-format.md lists. */
  readonly description: Readonly<Record<string, unknown>>;
}

/** What all events have. */
export interface TimedEvent {
  readonly process: TracedProcess;
  readonly pid: number;
  /** For device work, the thread that submitted it. */
  readonly thread: number;
  /** The `id` of the call, or of the one that caused or began it. Unique in its process; 0n if it is not known. */
  readonly callId: bigint;
  /** Nanoseconds on its host's CLOCK_BOOTTIME. */
  readonly start: bigint;
  readonly end: bigint;
  /** Its start, in nanoseconds since that of the trace. Hosts are aligned by their wall clocks. */
  readonly time: number;
  readonly duration: number;
}

/** It reads its record only as far as it is asked to, so spreading it copies nothing. */
interface LazyEvent extends TimedEvent {
  /** The last that `roctxNameOsThread` gave its thread. */
  readonly threadName?: string | undefined;
  /** A plain copy of its fields. */
  toJSON(): Record<string, unknown>;
}

export interface TracedKernel {
  readonly name: string;
  readonly mangledName: string;
  readonly args: readonly PassedArgument[];
}

export interface TraceCall extends LazyEvent {
  readonly kind: 'call';
  /** As in the user's source: hipMemcpy. */
  readonly name: string;
  /** As the program is linked: hipMemcpy_spt. */
  readonly symbol: string;
  /** For a call of an added library, that library's name. */
  readonly domain: Domain;
  readonly meaning: Meaning | undefined;
  /** 0, or for a call that HIP or another library made, how many calls it lies within. */
  readonly depth: number;
  /** It returned a status other than success. */
  readonly failed: boolean;
  /** It was in flight when the trace ended. It has no result, and ends with its process's last event. */
  readonly unfinished: boolean;
  /** As `observe` gives them: inputs from before the call, and outputs from after it. */
  readonly args: Readonly<Record<string, unknown>>;
  readonly result: unknown;
  /** For a launch that has returned, unless it is of a graph. */
  readonly kernel?: TracedKernel | undefined;
  /** With `--stacks`, for a launch, copy, fill, allocation, free or wait. */
  readonly stack?: CallStack | undefined;
  /** `ptr=[0x7f00], size=1024`: enums by name, and in brackets what a pointer leads to. */
  argumentsText(): string;
  /** Empty if it has no result. */
  resultText(): string;
}

export interface TracedLibraryCall extends LibraryCall {
  /** Its arguments that are integers, and then those that are enums: `m=64, n=32, k=128, ...`. */
  readonly shape: string;
}

/** A kernel, a copy or a fill, with the device's own times. It has the fields of `Activity`, and some more. */
export interface TraceActivity
  extends LazyEvent, Omit<KernelActivity, 'kind'>, Omit<TransferActivity, 'kind'> {
  readonly kind: 'kernel' | 'copy' | 'fill';
  readonly libraryCall?: TracedLibraryCall | undefined;
  /** hipx's number for the HSA queue, from 1. 0n for a copy engine. */
  readonly queueId: bigint;
  readonly sourceAgentId: number;
  readonly destinationAgentId: number;
  readonly dispatchId: bigint;
  readonly kernelId: number;
  /** The grid, in work-items. */
  readonly workItems: Dimensions;
  readonly staticLds: number;
  readonly vgprs: number;
  readonly agprs: number;
  readonly sgprs: number;
}

/** Memory that a call allocated or freed, whichever function it was. Its times are the call's. */
export interface TraceAllocation extends LazyEvent {
  readonly kind: 'alloc' | 'free';
  /** The same as `kind`. */
  readonly name: string;
  readonly address: bigint;
  /** In bytes. 0n for freed memory whose size is not known. */
  readonly size: bigint;
  /** What an `Allocation` has as its `kind`. */
  readonly memoryKind: MemoryKind | 'unknown';
  /** HIP's ordinal, or -1. */
  readonly device: number;
  readonly agentId: number;
}

export interface TraceMarker extends TimedEvent {
  readonly kind: 'range' | 'mark';
  /** Its text. */
  readonly name: string;
  /** It was pushed, and so lies within its thread's other such ranges. One that was started may overlap. */
  readonly nested: boolean;
  /** It was open when the trace ended, and ends with its process's last event. */
  readonly unfinished: boolean;
}

export interface UnfinishedKernel {
  /** It has no start and no end. */
  readonly kernel: TraceActivity;
  /** The call that launched it, if the trace has that. */
  readonly call: TraceCall | undefined;
  /** No earlier one was left in its queue, so it was probably running. */
  readonly isFirst: boolean;
}

/** A GPU has touched memory that it must not. */
export interface TracedFault {
  readonly process: TracedProcess;
  /** Hardware gives only the page. */
  readonly address: bigint;
  /** HIP's ordinal, or -1. */
  readonly device: number;
  readonly reasons: readonly string[];
  /** A freed allocation that held the address, or else the live one that is nearest to it. */
  readonly nearest:
    (Pick<TraceAllocation, 'address' | 'size' | 'memoryKind'> & { readonly freed: boolean }) | undefined;
}

export type TraceEvent = TraceCall | TraceActivity | TraceAllocation | TraceMarker;

export interface Trace extends Iterable<TraceEvent> {
  /** By rank, host and process id. */
  readonly processes: readonly TracedProcess[];
  /** Every process ended in good order, nothing was dropped or missing, and no gap or damage has been found. */
  readonly complete: boolean;
  readonly dropped: number;
  readonly missing: number;
  /** What hipx knew that it did not see, such as a process. */
  readonly gaps: readonly Gap[];
  /** Its device times say nothing of hardware. */
  readonly virtualGpu: boolean;
  /** Why it is not complete. Damage is listed once reading has come across it. */
  readonly problems: readonly string[];
  readonly faults: readonly TracedFault[];
  /** Those that were submitted and never ended, the first of each queue first. It reads the trace twice if there are any. */
  unfinishedKernels(): UnfinishedKernel[];
  /** Streams all events, in the order in which they ended. Each stays valid. */
  events(): Iterable<TraceEvent>;
  calls(): Iterable<TraceCall>;
  /** Kernels, copies and fills. */
  activity(): Iterable<TraceActivity>;
}
