// A comparison for scripts. docs/comparing-runs.md describes the fields, which may be added to but never changed.
import type { Work } from '../../formats/recording/model.js';
import type { Cause } from './cause.js';
import { divergenceLines } from './cause-text.js';
import type { Comparison } from './compare.js';
import { type Finding, isDifference, type MemoryFinding, type Setting } from './findings.js';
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
  /** For memory that is no argument's, whose `argument` is -1. */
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

export interface Report extends Pick<Comparison, 'verdict' | 'cutShort' | 'gaps'> {
  readonly firstDivergence: { cause: string; message: string; operation?: DifferenceReport } | null;
  readonly differences: readonly DifferenceReport[];
  readonly prefix: RunName | null;
  readonly ending: Record<RunName, string> | null;
  readonly empty: boolean;
  readonly leftOut: readonly { reason: string; operations: readonly OperationReport[] }[];
  readonly notes: readonly string[];
  readonly unusedTypes: readonly string[];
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

function causeName(cause: Cause): string {
  if (cause.kind === 'lone') return 'unmatched';
  return cause.kind === 'transfer' ? cause.finding.a.kind : cause.kind;
}

export function jsonReport(comparison: Comparison): Report {
  const { verdict, cause, findings, prefix, ending, cutShort } = comparison;
  const [message] = divergenceLines(comparison);
  const name = cause ? causeName(cause) : prefix ? 'prefix' : 'ending';
  return {
    verdict,
    firstDivergence: message
      ? { cause: name, message, operation: cause && findingJson(cause.finding) }
      : null,
    differences: findings.filter(isDifference).map(findingJson),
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
  };
}
