// A comparison for scripts. docs/comparing-runs.md describes the fields, which may be added to but never changed.
import type { Work } from '../../formats/recording/model.js';
import type { Cause } from './cause.js';
import { divergenceLines } from './cause-text.js';
import type { Comparison } from './compare.js';
import type { Finding, MemoryFinding, Output, Setting } from './findings.js';
import { relativeError } from './growth.js';
import { labelOf } from './wording.js';
import { differs, type Mismatch } from '../../formats/recording/memory/mismatch.js';
import { gapsByReason, notesOf } from './report.js';
import type { RunName } from './run.js';

export interface OperationReport {
  readonly kind: 'kernel' | 'copy' | 'fill';
  readonly number: number;
  readonly name?: string;
  readonly direction?: string;
}

export type MismatchReport = Pick<Mismatch, 'type' | 'count' | 'first'> & { readonly chunks?: number };

export interface ArgumentReport {
  readonly argument: number;
  readonly field?: number;
  /** That of its buffer, variable or parameter. Memory that is no argument's has one, and its `argument` is -1. */
  readonly name?: string;
  readonly before?: MismatchReport;
  readonly after?: MismatchReport;
}

export interface DifferenceReport extends OperationReport {
  readonly onlyIn?: RunName;
  readonly numberInB?: number;
  readonly config?: readonly Setting[];
  readonly args?: readonly ArgumentReport[];
  readonly data?: MismatchReport;
}

export type PartReport = OperationReport &
  Partial<Pick<ArgumentReport, 'argument' | 'field'>> & { readonly label?: string };

/** The errors are those of floating-point values. */
export interface OutputReport extends PartReport {
  readonly mismatch?: MismatchReport;
  readonly largestError?: number;
  readonly relativeError?: number;
  readonly nonFinite?: number;
}

export interface RankReport extends Report {
  readonly rank: number;
}

export interface Report extends Pick<Comparison, 'verdict' | 'cutShort' | 'gaps'> {
  readonly firstDivergence: {
    cause: string;
    message: string;
    operation?: DifferenceReport;
    reader?: PartReport;
  } | null;
  readonly differences: readonly DifferenceReport[];
  /** Those that differ, in order. */
  readonly outputs: readonly OutputReport[];
  readonly withoutEffect: readonly DifferenceReport[];
  readonly prefix: RunName | null;
  readonly ending: Record<RunName, string> | null;
  readonly empty: boolean;
  readonly leftOut: readonly { reason: string; operations: readonly OperationReport[] }[];
  readonly notes: readonly string[];
  readonly unusedTypes: readonly string[];
  readonly unusedIgnores: readonly string[];
  /** For two jobs: the rank that the other fields are about, each rank's own report, and the ranks that a run lacks. */
  readonly rank?: number;
  readonly ranks?: readonly RankReport[];
  readonly missingRanks?: Record<RunName, readonly number[]>;
}

function operationJson(work: Work): OperationReport {
  if (work.kind === 'launch') return { kind: 'kernel', number: work.number, name: work.name };
  const direction = work.kind === 'copy' ? work.direction : undefined;
  return { kind: work.kind, number: work.number, direction };
}

function mismatchJson(mismatch: Mismatch | undefined): MismatchReport | undefined {
  if (!differs(mismatch)) return undefined;
  const { type, count, first, chunks } = mismatch;
  return { type, count, first, chunks: chunks > 0 ? chunks : undefined };
}

function memoryJson({ argument, field, name, before, after }: MemoryFinding): ArgumentReport {
  return { argument, field, name, before: mismatchJson(before), after: mismatchJson(after) };
}

function findingJson(finding: Finding): DifferenceReport {
  if (finding.kind === 'lone') return { ...operationJson(finding.work), onlyIn: finding.run };
  const common = { ...operationJson(finding.a), numberInB: finding.b.number };
  if (finding.kind === 'transfer')
    return { ...common, config: finding.settings, data: mismatchJson(finding.data) };
  const memory = finding.memory.filter(({ before, after }) => differs(before) || differs(after));
  return { ...common, config: [...finding.settings, ...finding.doubts], args: memory.map(memoryJson) };
}

function partJson(work: Work, part?: Pick<MemoryFinding, 'argument' | 'field' | 'name'>): PartReport {
  return {
    ...operationJson(work),
    ...(part && { argument: part.argument, field: part.field, label: labelOf(part) }),
  };
}

function outputJson({ work, memory, mismatch }: Output): OutputReport {
  const [relative, { largest, nonFinite } = {}] = [relativeError(mismatch), mismatch.errors];
  const largestError = relative === undefined ? undefined : largest;
  return {
    ...partJson(work, memory),
    mismatch: mismatchJson(mismatch),
    largestError,
    relativeError: relative,
    nonFinite,
  };
}

function causeName(cause: Cause): string {
  if (cause.kind === 'lone') return 'unmatched';
  return cause.kind === 'transfer' ? cause.finding.a.kind : cause.kind;
}

export function jsonReport(comparison: Comparison): Report {
  const { verdict, cause, differences, harmless, prefix, ending, cutShort } = comparison;
  const [message] = divergenceLines(comparison);
  const name = cause ? causeName(cause) : prefix ? 'prefix' : 'ending';
  const reader = cause && 'reader' in cause ? cause.reader : undefined;
  return {
    verdict,
    firstDivergence: message
      ? {
          cause: name,
          message,
          operation: cause && findingJson(cause.finding),
          reader: reader && partJson(reader.launch, reader),
        }
      : null,
    differences: differences.map(findingJson),
    outputs: comparison.outputs.map(outputJson),
    withoutEffect: comparison.isWhole ? [...harmless].map(findingJson) : [],
    prefix: prefix ?? null,
    ending: ending ? { a: ending.a, b: ending.b } : null,
    cutShort,
    gaps: comparison.gaps,
    empty: comparison.isEmpty,
    leftOut: [...gapsByReason(comparison)].map(([reason, works]) => ({
      reason,
      operations: works.map(operationJson),
    })),
    notes: notesOf(comparison),
    unusedTypes: comparison.unusedTypes.map(({ text }) => text),
    unusedIgnores: comparison.unusedIgnores.map(({ text }) => text),
  };
}
