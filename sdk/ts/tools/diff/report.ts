// A comparison as text. The middle of it is laid out as HipInterceptLayer's report is.
import { gapText } from '../../api/gap.js';
import { counted } from '../../base/counted.js';
import { addTo } from '../../base/group.js';
import type { Work } from '../../formats/recording/model.js';
import { growthLines } from './growth.js';
import { labelOf, titleOf } from './wording.js';
import { chunksText, divergenceLines, prefixText, settingText } from './cause-text.js';
import type { Comparison } from './compare.js';
import {
  type Finding,
  gapsOf,
  isDifference,
  type LaunchFinding,
  type Setting,
  tolerates,
} from './findings.js';
import { differs, type Mismatch } from '../../formats/recording/memory/mismatch.js';
import { RUNS } from './run.js';

const MAX_EXAMPLES = 3;
const MAX_HARMLESS_LISTED = 10;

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
  return memory.flatMap((each) => {
    const parts = [...diffsText(each.before, 'pre-exec '), ...diffsText(each.after, 'post-exec ')];
    return parts.length > 0 ? `${labelOf(each)}: ${parts.join(', ')}` : [];
  });
}

/** A struct's other bytes are worth a line only where nothing else explains the kernel's output. */
function doubtLines({ doubts, settings, memory }: LaunchFinding): string[] {
  const isExplained = settings.length > 0 || memory.some(({ before }) => differs(before));
  return isExplained ? [] : doubts.map((doubt) => `May be padding: ${settingText(doubt)}`);
}

function findingLines(finding: Finding): string[] {
  if (finding.kind === 'lone') return [titleOf(finding.work), `  Only in ${finding.run.toUpperCase()}`];
  const { a, b, settings } = finding;
  const details = [
    ...(a.number === b.number ? [] : [`In B it is #${b.number}`]),
    ...settingLines(settings),
    ...(finding.kind === 'launch'
      ? [...doubtLines(finding), ...memoryLines(finding)]
      : diffsText(finding.data, '')),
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

function ignoredWork({ findings, ignoredLaunches }: Comparison): Work[] {
  const paired = findings.flatMap((finding) =>
    finding.kind !== 'lone' && finding.ignoresDifference ? finding.a : [],
  );
  return [...paired, ...ignoredLaunches];
}

/** What is not the same, but does not count as a difference. */
export function notesOf(comparison: Comparison): string[] {
  const { findings, extraAllocations, stoppedEarly, damage, onVirtualGpu } = comparison;
  const minor = findings.filter((finding) => !isDifference(finding));
  const notes: string[] = [];
  for (const run of RUNS) {
    const fills = minor.flatMap((finding) =>
      finding.kind === 'lone' && finding.run === run ? finding.work : [],
    );
    const allocations = counted(extraAllocations[run], 'allocation or free', 'allocations or frees');
    if (extraAllocations[run] > 0) notes.push(`only ${run.toUpperCase()} has ${allocations}`);
    if (fills.length > 0) notes.push(`only ${run.toUpperCase()} has ${examples(fills)}`);
  }
  const doubtful = minor.flatMap((finding) =>
    finding.kind === 'launch' && finding.doubts.length > 0 ? finding.a : [],
  );
  if (doubtful.length > 0)
    notes.push(
      `struct arguments differ in bytes that had no effect, and may be padding: ${examples(doubtful)}`,
    );
  const ignored = ignoredWork(comparison);
  if (ignored.length > 0) notes.push(`differences are ignored in ${examples(ignored)}`);
  const close = findings.flatMap((finding) =>
    finding.kind !== 'lone' && tolerates(finding) ? finding.a : [],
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

function matchText(comparison: Comparison): string {
  const { findings, hasTolerance, outputsOnly, ignoresSomething } = comparison;
  const isClose = hasTolerance && findings.some(tolerates);
  if (!isClose && !ignoresSomething && !outputsOnly) return 'Traces match exactly!';
  const how = isClose ? ' within the tolerance' : '';
  return `${outputsOnly ? 'Outputs' : 'Traces'} match${how}${ignoresSomething ? ', apart from what is ignored' : ''}.`;
}

function harmlessLines(harmless: readonly Finding[], { hasGaps }: Comparison): string[] {
  if (harmless.length === 0) return [];
  const more = harmless.length - MAX_HARMLESS_LISTED;
  return [
    ...['', `Inputs that differ with no effect on any output${hasGaps ? ' that was recorded' : ''}:`],
    ...harmless.slice(0, MAX_HARMLESS_LISTED).flatMap((finding) => ['', ...findingLines(finding)]),
    ...(more > 0 ? ['', `And ${more} more, which --json lists.`] : []),
  ];
}

export function* reportLines(comparison: Comparison): Generator<string> {
  const { verdict, differences, harmless, ending, prefix, outputsOnly } = comparison;
  // Inputs without an effect get a list of their own, unless nothing else differs. A comparison that stopped early
  // cannot tell which they are.
  const setsApart = comparison.isWhole && (outputsOnly || differences.length > harmless.size);
  if (verdict === 'different') {
    const listed = differences.filter((finding) => !(setsApart && harmless.has(finding)));
    yield* [...divergenceLines(comparison), ...growthLines(comparison.outputs), '', 'Traces differ at:'];
    for (const finding of listed) yield* ['', ...findingLines(finding)];
    if (prefix ?? listed.some((finding) => finding.kind === 'lone')) {
      yield* ['', 'Memory operation errors: Different number of events in traces'];
    }
    if (prefix) yield `  ${prefixText(comparison)}`;
    if (ending) yield* ['', settingText(ending)];
  } else if (comparison.isEmpty) {
    const wanted = outputsOnly ? 'a launch or a copy to the host' : 'a launch, a copy or a fill';
    yield `Nothing to compare: neither recording has ${wanted}${comparison.ignoresSomething ? ' that is not ignored' : ''}.`;
  } else {
    const what = outputsOnly ? 'the outputs that were' : 'what was';
    yield verdict === 'same'
      ? matchText(comparison)
      : `No difference in ${what} recorded, but some was left out.`;
  }
  if (setsApart) yield* harmlessLines([...harmless], comparison);
  const remarks = [...gapLines(comparison), ...notesOf(comparison).map((note) => `Note: ${note}`)];
  if (remarks.length > 0) yield* ['', ...remarks];
}
