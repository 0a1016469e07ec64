// The types of onInstrument, compileProbe and channel.
import type { Dimensions } from '../../api/kernel-types.js';
import type { HookHandle, Synchronous } from '../../bridge/subscription.js';
import type { SourceLine } from '../../formats/code/dwarf/source-map.js';
import type { AccessKind, AccessSpace } from '../../formats/code/isa/accesses.js';
import type { Unit } from '../../formats/code/isa/decode.js';
import type { Device } from '../device.js';
import type { MemoryRange } from '../operations/types.js';

export type { AccessKind, AccessSpace, SourceLine, Unit as InstructionUnit };

/** A function in HIP C++, which hipx compiles for each target when it is first used there. */
export interface Probe {
  readonly name: string;
  readonly source: string;
}

/**
 * One for each of the function's parameters, except for a `hipx::Access`, which hipx fills in. A string names a register
 * of the program, such as "v3", "s[4:5]" or "a0". What has an address serves for a pointer.
 */
export type ProbeArgument = number | bigint | boolean | string | Channel | { readonly address: bigint };

export interface MemoryAccess {
  readonly kind: AccessKind;
  /** A flat access may turn out to be in LDS or scratch. */
  readonly space: AccessSpace;
  /** For each lane, at all its addresses together; of a scalar access, for the wave. */
  readonly bytes: number;
}

/** Its data stay valid after the hook. Its methods work only within it. */
export interface Instruction {
  readonly block: BasicBlock;
  /** In bytes from the kernel's entry. That of a called function may be below 0. */
  readonly offset: number;
  /** In its code object, as llvm-objdump shows it. */
  readonly address: number;
  readonly size: number;
  /** "global_load_dword v1, v[2:3], off" */
  readonly text: string;
  /** "global_load_dword", without a suffix for the encoding such as "_e32". */
  readonly opcode: string;
  readonly unit: Unit;
  /** The offset that a branch or a direct call goes to. */
  readonly target: number | undefined;
  /** Absent for the unit "image" too, whose addresses the hardware works out. */
  readonly access: MemoryAccess | undefined;
  /** It reads the kernel's arguments, or reaches scratch at a place that the compiler chose. */
  readonly hasFixedAddress: boolean;
  /**
   * The offsets, among the kernel's arguments, of the 64-bit words that its address may be made from. Absent if hipx
   * cannot tell, as for a pointer from memory and in code that is not optimized.
   */
  readonly addressArguments: readonly number[] | undefined;
  /** With -g: the innermost of `sourceLines` that is not in the headers of HIP, the compiler or Triton. */
  readonly file: string | undefined;
  readonly line: number | undefined;
  /** False without -g, and in a function of those headers that was not inlined, where `file` is the header. */
  readonly hasOwnLine: boolean;
  /** Its own line, and then that of each call through which it was inlined. */
  readonly sourceLines: readonly SourceLine[];
  /** Calls the probe in each active lane, before the instruction. */
  before(probe: Probe, ...args: ProbeArgument[]): void;
  /** The same after it, unless it may go elsewhere. Its access is no longer known then. */
  after(probe: Probe, ...args: ProbeArgument[]): void;
  /** As `before` and `after`, in every thread of the wave, whether its lane is active or not. */
  beforeInAllLanes(probe: Probe, ...args: ProbeArgument[]): void;
  afterInAllLanes(probe: Probe, ...args: ProbeArgument[]): void;
  /** As `before`, for a probe that returns bool. A lane in which that is false does not make the access. */
  guard(probe: Probe, ...args: ProbeArgument[]): void;
  /**
   * A quick test that saves this hook's guards of the instruction, if it is true in every lane. It may run some
   * instructions earlier, and once for several accesses, with a range that covers them all.
   */
  screen(probe: Probe, ...args: ProbeArgument[]): void;
}

export interface BlockCount {
  /** How often a wave ran the block, even with no active lane. */
  readonly waves: number;
  /** The sum of their active lanes. */
  readonly lanes: number;
}

/**
 * It can be read in any hook of its process, and anywhere once that has ended. Reading throws if the process died
 * before its GPU could be read.
 */
export interface BlockCounter {
  /** Exact while none of the kernel's launches is under way. */
  read(): BlockCount;
}

/** Zeroed 64-bit numbers in the GPU's memory. They can be read whenever a `BlockCounter` can. */
export interface DeviceCounters {
  readonly address: bigint;
  read(): BigUint64Array;
}

/** It is entered only at its start, and all its instructions run with the same active lanes. */
export interface BasicBlock {
  readonly instructions: readonly Instruction[];
  count(): BlockCounter;
}

/** One kernel, on one GPU of one process. */
export interface KernelIdentity {
  /** Demangled. */
  readonly name: string;
  readonly plainName: string;
  readonly mangledName: string;
  /** The `id` that `onCodeObject` gave its code object; 0 for a tool's replacement. */
  readonly codeObjectId: number;
  readonly device: Device;
}

/** Its data stay valid after the hook. */
export interface InstrumentedKernel extends KernelIdentity {
  readonly waveSize: number;
  /** In bytes, as the original has them. */
  readonly staticLds: number;
  readonly scratch: number;
  /** It recurses or calls through pointers, so each launch decides its scratch. */
  readonly hasDynamicStack: boolean;
  /** Where its code object lies on the GPU, with its variables and constants. */
  readonly image: MemoryRange;
  /** Its own and those of the functions that it may call, by address. */
  readonly instructions: readonly Instruction[];
  readonly blocks: readonly BasicBlock[];
  /** Calls the probe once in each thread, as it starts. Only such a probe can have barriers. */
  atEntry(probe: Probe, ...args: ProbeArgument[]): void;
  /** Calls the probe once in each thread, as its wave ends. */
  atExit(probe: Probe, ...args: ProbeArgument[]): void;
  /** Memory for a probe's results. */
  counters(count: number): DeviceCounters;
  /** With -g: every line that some instruction of its code object has as its `file` and `line`, in any kernel. */
  linesOfCodeObject(): SourceLine[];
}

export interface InstrumentRefusal {
  readonly kernel: KernelIdentity;
  /** In words for the user. */
  readonly reason: string;
}

export interface InstrumentOptions {
  /** Called once for each kernel and reason for which code ran without the hook's probes. By default hipx warns. */
  readonly onRefused?: (refusal: InstrumentRefusal) => Synchronous;
}

export interface KernelCoverage {
  readonly kernel: KernelIdentity;
  readonly launches: number;
  /** Those of them that ran with the hook's probes. */
  readonly instrumented: number;
  /** Why the others did not, and what else was not seen. Empty if nothing was missed. */
  readonly reasons: readonly string[];
}

export interface InstrumentHandle extends HookHandle {
  /** Each kernel that the hook's filter has chosen so far. `onFinish` finds the list whole. */
  coverage(): KernelCoverage[];
}

export type ChannelField = 'u32' | 'i32' | 'u64' | 'i64' | 'f32' | 'f64';

/** 64-bit integers are `bigint`. */
export type ChannelValues<Fields extends readonly ChannelField[]> = {
  -readonly [Index in keyof Fields]: Fields[Index] extends 'u64' | 'i64' ? bigint : number;
};

/** Where a probe was put. */
export interface ProbeSite {
  readonly kernel: InstrumentedKernel;
  /** For a probe at the entry, the first instruction. Absent for one at the exit. */
  readonly instruction: Instruction | undefined;
  /** That of the instruction. */
  readonly offset: number | undefined;
}

export interface ChannelOrigin {
  readonly site: ProbeSite;
  readonly block: Dimensions;
  readonly thread: Dimensions;
  readonly lane: number;
}

/** Carries values from probes to the tool. Those of one wave arrive in order. */
export interface Channel {
  readonly fields: readonly ChannelField[];
  /** Delivers all that has been sent so far, before it returns. */
  flush(): void;
}
