// A comparison as text. The middle of it is laid out as HipInterceptLayer's report is.
import { gapText } from '../../api/gap.js';
import { counted } from '../../base/counted.js';
import { addTo } from '../../base/group.js';
import type { Work } from '../../formats/recording/model.js';
import { argumentLabel } from '../../formats/recording/regions.js';
import { titleOf } from './wording.js';
import { chunksText, divergenceLines, prefixText, settingText } from './cause-text.js';
import type { Comparison } from './compare.js';
import {
  type Finding,
  gapsOf,
  isDifference,
  type LaunchFinding,
  mismatchesOf,
  type Setting,
} from './findings.js';
import { differs, type Mismatch } from '../../formats/recording/memory/mismatch.js';

const MAX_EXAMPLES = 3;

function diffsText(mismatch: Mismatch | undefined, moment: string): string[] {
  if (!differs(mismatch)) return [];
  const { count, first, chunks } = mismatch;
  return [
    ...(first ? [`${count} ${moment}diffs (first: idx ${first.index}: ${first.a} vs ${first.b})`] : []),
    ...(chunks > 0 ? [chunksText(mismatch, moment)] : []),
  ];
}

function settingLines(settings: readonly Setting[]): string[] {
  if (settings.length === 0) return [];
  return [
    `Config differences: ${settings.map(({ what }) => what).join(', ')}`,
    ...settings.map(({ what, a, b }) => `  ${what}: ${a} vs ${b}`),
  ];
}

function memoryLines({ memory }: LaunchFinding): string[] {
  return memory.flatMap(({ argument, field, name, before, after }) => {
    const parts = [...diffsText(before, 'pre-exec '), ...diffsText(after, 'post-exec ')];
    return parts.length > 0 ? `${argumentLabel(argument, field, name)}: ${parts.join(', ')}` : [];
  });
}

function findingLines(finding: Finding): string[] {
  if (finding.kind === 'lone') return [titleOf(finding.work), `  Only in ${finding.run.toUpperCase()}`];
  const { a, b, settings } = finding;
  const details = [
    ...(a.number === b.number ? [] : [`In B it is #${b.number}`]),
    ...settingLines(finding.kind === 'launch' ? [...settings, ...finding.doubts] : settings),
    ...(finding.kind === 'launch' ? memoryLines(finding) : diffsText(finding.data, '')),
  ];
  return [titleOf(a), ...details.map((line) => `  ${line}`)];
}

function examples(works: readonly Work[]): string {
  const more = works.length > MAX_EXAMPLES ? [`and ${works.length - MAX_EXAMPLES} more`] : [];
  return [...works.slice(0, MAX_EXAMPLES).map(titleOf), ...more].join(', ');
}

/** The operations of A that could not be wholly compared, by reason. */
export function gapsByReason({ findings }: Comparison): Map<string, Work[]> {
  const gaps = new Map<string, Work[]>();
  for (const finding of findings) {
    if (finding.kind !== 'lone') for (const reason of gapsOf(finding)) addTo(gaps, reason, finding.a);
  }
  return gaps;
}

function gapLines(comparison: Comparison): string[] {
  return [
    ...comparison.cutShort.map(
      (run) => `Left out: the end of ${run.toUpperCase()}, whose recording was cut short`,
    ),
    ...comparison.gaps.map((gap) => `Left out of ${gap.run.toUpperCase()}: ${gapText(gap)}`),
    ...[...gapsByReason(comparison)].map(
      ([reason, works]) => `Left out (${reason}): memory of ${examples(works)}`,
    ),
  ];
}

/** What is not the same, but does not count as a difference. */
export function notesOf(comparison: Comparison): string[] {
  const { findings, extraAllocations, stoppedEarly, damage, onVirtualGpu } = comparison;
  const harmless = findings.filter((finding) => !isDifference(finding));
  const notes: string[] = [];
  for (const run of ['a', 'b'] as const) {
    const fills = harmless.flatMap((finding) =>
      finding.kind === 'lone' && finding.run === run ? finding.work : [],
    );
    const allocations = counted(extraAllocations[run], 'allocation or free', 'allocations or frees');
    if (extraAllocations[run] > 0) notes.push(`only ${run.toUpperCase()} has ${allocations}`);
    if (fills.length > 0) notes.push(`only ${run.toUpperCase()} has ${examples(fills)}`);
  }
  const doubtful = harmless.flatMap((finding) =>
    finding.kind === 'launch' && finding.doubts.length > 0 ? finding.a : [],
  );
  if (doubtful.length > 0)
    notes.push(
      `struct arguments differ in bytes that had no effect, and may be padding: ${examples(doubtful)}`,
    );
  const close = findings.flatMap((finding) =>
    finding.kind !== 'lone' && mismatchesOf(finding).some(({ tolerated }) => tolerated > 0) ? finding.a : [],
  );
  if (close.length > 0) notes.push(`values count as equal, though their bits are not: ${examples(close)}`);
  if (comparison.isPartlyTracked)
    notes.push('where only one run had probes, only the memory behind the arguments was compared');
  if (stoppedEarly) notes.push('what follows the first difference was not compared');
  if (damage) notes.push(`the rest was not compared: ${damage}`);
  if (onVirtualGpu.length > 0)
    notes.push(`${onVirtualGpu.map((run) => run.toUpperCase()).join(' and ')} ran on the virtual GPU`);
  return notes;
}

export function* reportLines(comparison: Comparison): Generator<string> {
  const { verdict, findings, ending, prefix } = comparison;
  if (verdict === 'different') {
    yield* [...divergenceLines(comparison), '', 'Traces differ at:'];
    for (const finding of findings) if (isDifference(finding)) yield* ['', ...findingLines(finding)];
    if (prefix ?? findings.some((finding) => finding.kind === 'lone' && isDifference(finding))) {
      yield* ['', 'Memory operation errors: Different number of events in traces'];
    }
    if (prefix) yield `  ${prefixText(comparison)}`;
    if (ending) yield* ['', settingText(ending)];
  } else if (comparison.isEmpty) {
    yield 'Nothing to compare: neither recording has a launch, a copy or a fill.';
  } else {
    yield verdict === 'same'
      ? 'Traces match exactly!'
      : 'No difference in what was recorded, but some was left out.';
  }
  const remarks = [...gapLines(comparison), ...notesOf(comparison).map((note) => `Note: ${note}`)];
  if (remarks.length > 0) yield* ['', ...remarks];
}
