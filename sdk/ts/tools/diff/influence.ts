// Tells the differences that reach an output from those that do not, by following memory backwards from the outputs.
import { allocationsUsedBy, type Launch } from '../../formats/recording/model.js';
import { eachRun } from '../../formats/recording/runs.js';
import { differsInOutput, type Finding, isDifference } from './findings.js';
import { type Extent, extentOfEnd, extentsAt, extentsIn, Places, wholeAllocation } from './places.js';
import type { RunName } from './run.js';

function readBy(launch: Launch, run: RunName): Extent[] {
  return allocationsUsedBy(launch).flatMap((allocation) => {
    const touched = launch.effects.find((effect) => effect.allocation === allocation)?.touched;
    const whole = wholeAllocation(run, allocation);
    return touched && !launch.error
      ? [...eachRun(touched.read.bounds)].map(([start, end]) => ({ ...whole, start, end }))
      : whole;
  });
}

/** The memory whose differences may have gone into it. */
function sourcesOf(finding: Finding): Extent[] {
  if (finding.kind === 'lone' && finding.work.kind === 'launch') return readBy(finding.work, finding.run);
  if (finding.kind !== 'launch') return extentsAt(finding, 'source');
  if (finding.endsOtherwise) return [...readBy(finding.a, 'a'), ...readBy(finding.b, 'b')];
  // What only one run has written is no mismatch, so where it lies is not known.
  const hasUnwritten = finding.memory.some(({ before }) => before && before.unwritten > 0);
  return [
    ...finding.memory.flatMap((memory) => extentsIn(memory, memory.before)),
    ...(hasUnwritten ? [...readBy(finding.a, 'a'), ...readBy(finding.b, 'b')] : []),
  ];
}

/** The memory in which no earlier difference survives it. */
function overwrittenBy(finding: Finding): Extent[] {
  const written =
    finding.kind === 'launch'
      ? finding.memory.flatMap((memory) => extentsIn(memory, memory.output))
      : finding.kind === 'transfer'
        ? [...extentOfEnd(finding.a, 'a', 'destination'), ...extentOfEnd(finding.b, 'b', 'destination')]
        : [];
  return written.filter(({ isDense }) => isDense);
}

/** The findings for which `isOutput` holds, and the copies and fills that brought them something different. */
export function reaching(
  findings: readonly Finding[],
  isOutput: (finding: Finding) => boolean,
): Set<Finding> {
  const found = new Set<Finding>();
  const needed = new Places();
  for (const finding of findings.toReversed()) {
    const brings = finding.kind === 'lone' || (finding.kind === 'transfer' && isDifference(finding));
    const reaches = isOutput(finding) || (brings && needed.overlaps(extentsAt(finding, 'destination')));
    needed.remove(overwrittenBy(finding));
    if (!reaches) continue;
    found.add(finding);
    needed.add(sourcesOf(finding));
  }
  return found;
}

/** The differences that have no effect on any output. */
export function withoutEffect(findings: readonly Finding[]): Set<Finding> {
  const effective = reaching(findings, differsInOutput);
  return new Set(findings.filter((finding) => isDifference(finding) && !effective.has(finding)));
}
