// What a comparison finds.
import type { Copy, Fill, Launch, Work } from '../../formats/recording/model.js';
import { differs, type Mismatch } from '../../formats/recording/memory/mismatch.js';
import type { Run, RunName } from './run.js';

/** Something other than memory that is not the same. */
export interface Setting {
  /** As a sentence: "Grid dimensions differ". */
  readonly what: string;
  readonly a: string;
  readonly b: string;
}

export interface MemoryFinding {
  readonly argument: number;
  /** Where in a struct the pointer is. */
  readonly field?: number;
  /** That of its buffer, its variable or its parameter. Memory that is no argument's always has one. */
  readonly name?: string;
  readonly allocations: Readonly<Record<RunName, number>>;
  /** Where in them element 0 is. */
  readonly origins: Readonly<Record<RunName, number>>;
  readonly before?: Mismatch;
  readonly after?: Mismatch;
  /** The part of `after` that the kernel wrote. */
  readonly output?: Mismatch;
}

interface PairFinding {
  /** Its result differs, or it wrote memory that has no counterpart in the other run. */
  readonly endsOtherwise?: boolean;
  /** Something of it differs that `--ignore` leaves out. */
  readonly ignoresDifference?: boolean;
}

export interface LaunchFinding extends PairFinding {
  readonly kind: 'launch';
  readonly a: Launch;
  readonly b: Launch;
  readonly settings: readonly Setting[];
  /** Structs with other bytes, which may be only their padding. */
  readonly doubts: readonly Setting[];
  /** An argument's value counts as equal, though its bits are not. */
  readonly toleratesArgument: boolean;
  readonly memory: readonly MemoryFinding[];
  readonly ignored: readonly MemoryFinding[];
  readonly leftOut: readonly string[];
}

export interface TransferFinding extends PairFinding {
  readonly kind: 'transfer';
  readonly a: Copy | Fill;
  readonly b: Copy | Fill;
  readonly settings: readonly Setting[];
  readonly data?: Mismatch;
  readonly leftOut: readonly string[];
}

export interface LoneFinding {
  readonly kind: 'lone';
  readonly run: RunName;
  readonly work: Work;
}

export type Finding = LaunchFinding | TransferFinding | LoneFinding;

export function dataDiffers(finding: Finding): boolean {
  if (finding.kind === 'launch')
    return finding.memory.some(({ before, after }) => differs(before) || differs(after));
  return finding.kind === 'transfer' && differs(finding.data);
}

/** An extra fill is no difference by itself: if it matters, the memory that kernels and copies see shows it. */
export function isDifference(finding: Finding): boolean {
  if (finding.kind === 'lone') return finding.work.kind !== 'fill';
  return finding.settings.length > 0 || dataDiffers(finding);
}

export function goesToHost(work: Work): boolean {
  return work.kind === 'copy' && work.direction === 'device to host';
}

/** The outputs of a run are what its kernels write, what it copies to the host, and the results of its calls. */
export function differsInOutput(finding: Finding): boolean {
  if (finding.kind === 'lone') return finding.work.kind === 'launch' || goesToHost(finding.work);
  if (finding.endsOtherwise) return true;
  if (finding.kind === 'transfer') return goesToHost(finding.a) && isDifference(finding);
  return finding.memory.some(({ output }) => differs(output));
}

/** Something that a kernel wrote, or that was copied to the host, and that differs. */
export interface Output {
  readonly work: Work;
  readonly memory?: MemoryFinding;
  readonly mismatch: Mismatch;
}

export function outputsOf(finding: Finding): Output[] {
  if (finding.kind === 'lone') return [];
  if (finding.kind === 'transfer')
    return goesToHost(finding.a) && differs(finding.data)
      ? [{ work: finding.a, mismatch: finding.data }]
      : [];
  return finding.memory.flatMap((memory) =>
    differs(memory.output) ? { work: finding.a, memory, mismatch: memory.output } : [],
  );
}

/** Whether some values count as equal, though their bits are not. */
export function tolerates(finding: Finding): boolean {
  if (finding.kind === 'launch' && finding.toleratesArgument) return true;
  return mismatchesOf(finding).some(({ tolerated }) => tolerated > 0);
}

function mismatchesOf(finding: Finding): Mismatch[] {
  if (finding.kind === 'lone') return [];
  const all =
    finding.kind === 'launch'
      ? finding.memory.flatMap(({ before, after }) => [before, after])
      : [finding.data];
  return all.filter((mismatch) => mismatch !== undefined);
}

export function setting(what: string, a: string | number, b: string | number): Setting[] {
  return a === b ? [] : [{ what, a: String(a), b: String(b) }];
}

/** Why some of it could not be compared. */
export function gapsOf(finding: Finding): readonly string[] {
  if (finding.kind === 'lone') return [];
  const lacksContents = mismatchesOf(finding).some(({ unknownBytes }) => unknownBytes > 0);
  return lacksContents
    ? [...finding.leftOut, 'only hashes were kept, and they cannot be compared']
    : finding.leftOut;
}

export function resultSetting(a: Work, b: Work, runs: Readonly<Record<RunName, Run>>): Setting[] {
  if (runs.a.mayLackOutcome(a) || runs.b.mayLackOutcome(b)) return [];
  const text = ({ error }: Work): string => (error ? `error ${error}` : 'success');
  return setting('Result differs', text(a), text(b));
}
