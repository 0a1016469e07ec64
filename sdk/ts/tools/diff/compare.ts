// Compares two recordings.
import type { Gap } from '../../api/gap.js';
import { HipxError } from '../../base/error.js';
import { groupBy } from '../../base/group.js';
import { reportProgress } from '../../base/progress.js';
import {
  allocationOf,
  type Copy,
  type Fill,
  isWork,
  type Launch,
  type Operation,
  type Place,
  type Recording,
  type Work,
} from '../../formats/recording/model.js';
import type { TypeRule } from '../../formats/recording/type-rules.js';
import { endingText } from './wording.js';
import { Addresses } from '../../formats/recording/memory/addresses.js';
import { isTracked } from './arguments.js';
import { align, type Partners } from './alignment/align.js';
import { type Cause, findCause } from './cause.js';
import type { Context } from './context.js';
import {
  dataDiffers,
  type Finding,
  gapsOf,
  isDifference,
  goesToHost,
  type Output,
  outputsOf,
  type Setting,
  setting,
  tolerates,
} from './findings.js';
import { type IgnoreRule, Ignoring, withoutIgnoredTransfers } from './ignoring.js';
import { withoutEffect } from './influence.js';
import { Interleaving } from './interleaving.js';
import { compareLaunches } from './launches.js';
import type { Tolerance } from '../../formats/recording/memory/piece.js';
import { Run, type RunName } from './run.js';
import { SpanComparer } from '../../formats/recording/memory/spans.js';
import { compareTransfers } from './transfers.js';
import { Typing } from './typing.js';

export interface ComparisonSettings extends Partial<Tolerance> {
  readonly types?: readonly TypeRule[];
  /** Stop at the first data that differ. */
  readonly first?: boolean;
  /** Inputs that differ with no effect on any output are no difference. */
  readonly outputsOnly?: boolean;
  readonly ignore?: readonly IgnoreRule[];
}

export interface Comparison {
  /** `incomplete`: nothing differs in what was recorded, but that is not everything. */
  readonly verdict: 'same' | 'different' | 'incomplete';
  readonly cause?: Cause;
  /** In the order of A. Those without a difference tell what was left out, tolerated or doubtful. */
  readonly findings: readonly Finding[];
  /** Those of the findings that count for the verdict. */
  readonly differences: readonly Finding[];
  /** The differences that reach no output. */
  readonly harmless: ReadonlySet<Finding>;
  /** Those that differ, in order. */
  readonly outputs: readonly Output[];
  readonly outputsOnly: boolean;
  readonly hasTolerance: boolean;
  readonly ignoresSomething: boolean;
  /** The comparison went on to the end. */
  readonly isWhole: boolean;
  readonly hasGaps: boolean;
  /** The run that did what the other began with, and no more. */
  readonly prefix?: RunName;
  readonly ending?: Setting;
  /** The runs whose recordings stop short of the program's end. */
  readonly cutShort: readonly RunName[];
  /** What the recorder did not see of each run. */
  readonly gaps: readonly (Gap & { readonly run: RunName })[];
  /** How many allocations and frees each run has that the other lacks. */
  readonly extraAllocations: Readonly<Record<RunName, number>>;
  /** Neither run has a launch, a copy or a fill that counts. */
  readonly isEmpty: boolean;
  readonly onVirtualGpu: readonly RunName[];
  /** Some kernel had probes in only one of the runs. */
  readonly isPartlyTracked: boolean;
  readonly stoppedEarly: boolean;
  /** Why the comparison could not go on, after it had found a difference. */
  readonly damage?: string;
  readonly unusedTypes: readonly TypeRule[];
  readonly unusedIgnores: readonly IgnoreRule[];
  /** The launches that only one run has, and that are ignored. */
  readonly ignoredLaunches: readonly Work[];
}

/** By what leads to each: a launch's argument and field, or an end of a copy. */
function placesOf(work: Work): [string, Place | undefined][] {
  if (work.kind === 'copy') return Object.entries({ destination: work.destination, source: work.source });
  if (work.kind !== 'launch') return [];
  return work.args.flatMap(({ pointees }, argument) =>
    pointees.map((place): [string, Place] => [`${argument} ${place.field}`, place]),
  );
}

function* allocationsUsedAlike(a: Run, partners: Partners): Generator<[number, number]> {
  for (const work of a.work) {
    const partner = partners.get(work);
    const others = new Map(partner ? placesOf(partner) : []);
    for (const [key, place] of placesOf(work)) {
      const other = others.get(key);
      if (place && other) yield [place.allocation, other.allocation];
    }
  }
}

/** A's work in order. What only B has comes just before the next thing that B has in common with A. */
function* inOrder(a: Run, b: Run, partners: Partners): Generator<[Work, RunName]> {
  let next = 0;
  function* onlyInB(before: number): Generator<[Work, RunName]> {
    for (let work = b.work[next]; work && work.id < before; work = b.work[++next]) {
      if (!partners.has(work)) yield [work, 'b'];
    }
  }
  for (const [index, work] of a.work.entries()) {
    reportProgress(index, a.work.length);
    yield* onlyInB(partners.get(work)?.id ?? 0);
    yield [work, 'a'];
  }
  yield* onlyInB(Infinity);
}

function comparePair(a: Work, b: Work, context: Context): Finding {
  if (a.kind === 'launch') return compareLaunches(a, b as Launch, context);
  return compareTransfers(a, b as Copy | Fill, context);
}

function isWorthKeeping(finding: Finding): boolean {
  if (finding.kind === 'lone' || isDifference(finding) || gapsOf(finding).length > 0) return true;
  if (finding.kind === 'launch' && finding.doubts.length > 0) return true;
  return finding.ignoresDifference === true || tolerates(finding);
}

/** How many allocations and frees the other run has no equal of. Their order says nothing. */
function countExtraAllocations(recording: Recording, other: Recording): number {
  if (other.isBroken) return 0;
  const bySize = (run: Recording): Map<string, Operation[]> =>
    groupBy(
      run.operations.filter((each) => !isWork(each)),
      (each) => {
        const { memory, size } = allocationOf(run, each.kind === 'free' ? each.allocation : each.id);
        return `${each.kind} ${memory} ${size}`;
      },
    );
  const theirs = bySize(other);
  return [...bySize(recording)].reduce(
    (sum, [key, group]) => sum + Math.max(0, group.length - (theirs.get(key)?.length ?? 0)),
    0,
  );
}

function isPrefix(short: Run, long: Run, partners: Partners): boolean {
  const [some, all] = [short.recording.operations, long.recording.operations];
  const corresponds = (operation: Operation, index: number): boolean =>
    isWork(operation) ? partners.get(operation) === all[index] : operation.kind === all[index]?.kind;
  return !short.recording.isBroken && some.length < all.length && some.every(corresponds);
}

/** The work of `run` that the other may have done too, after its recording broke off: the tail of each sequence. */
function afterOtherBrokeOff(run: Run, other: Run, partners: Partners): Work[] {
  if (!other.recording.isBroken) return [];
  const sequences = groupBy(run.work, ({ stream, thread }) => `${stream} ${thread}`);
  return [...sequences.values()].flatMap((sequence) =>
    sequence.slice(sequence.findLastIndex((work) => partners.has(work)) + 1),
  );
}

function findAll(
  context: Context,
  partners: Partners,
  stopsAt: (finding: Finding) => boolean,
): Pick<Comparison, 'findings' | 'stoppedEarly' | 'damage'> {
  const { a, b } = context;
  const unknown = new Set([...afterOtherBrokeOff(a, b, partners), ...afterOtherBrokeOff(b, a, partners)]);
  const findings: Finding[] = [];
  try {
    for (const [work, run] of inOrder(a, b, partners)) {
      if (unknown.has(work)) continue;
      const partner = partners.get(work);
      const finding: Finding = partner ? comparePair(work, partner, context) : { kind: 'lone', run, work };
      if (isWorthKeeping(finding)) findings.push(finding);
      if (stopsAt(finding)) return { findings, stoppedEarly: true };
    }
  } catch (error) {
    if (!(error instanceof HipxError) || !findings.some(isDifference)) throw error;
    return { findings, stoppedEarly: false, damage: error.message };
  }
  return { findings, stoppedEarly: false };
}

/** For `first`. Whether a copy counts may show only later, so then it takes a kernel's output to stop. */
function stopFor({ outputsOnly, ignore = [] }: ComparisonSettings): (finding: Finding) => boolean {
  if (ignore.length > 0)
    return (finding) =>
      finding.kind === 'launch' && (outputsOnly ? outputsOf(finding).length > 0 : dataDiffers(finding));
  return outputsOnly ? (finding) => outputsOf(finding).length > 0 : dataDiffers;
}

export function compareRuns(left: Recording, right: Recording, options: ComparisonSettings = {}): Comparison {
  const {
    atol = 0,
    rtol = 0,
    bitwise = false,
    types = [],
    first = false,
    outputsOnly = false,
    ignore = [],
  } = options;
  const [a, b] = [new Run('a', left), new Run('b', right)];
  const partners = align(left, right);
  const tolerance = { atol, rtol, bitwise };
  const addresses = new Addresses(left.operations, right.operations, allocationsUsedAlike(a, partners));
  const spans = new SpanComparer(left.contents, right.contents, addresses, tolerance);
  const typing = new Typing(types);
  const interleaving = new Interleaving(a, partners);
  const ignoring = new Ignoring(ignore);
  const context: Context = { a, b, tolerance, addresses, spans, typing, ignoring, interleaving };

  const {
    findings: all,
    stoppedEarly,
    damage,
  } = findAll(context, partners, first ? stopFor(options) : () => false);
  const isIgnored = (work: Work): boolean => work.kind === 'launch' && ignoring.has(work);
  const counts = (work: Work): boolean =>
    !isIgnored(work) && (!outputsOnly || work.kind === 'launch' || goesToHost(work));
  const findings = (ignore.length > 0 ? withoutIgnoredTransfers(all) : all).flatMap((finding): Finding[] => {
    if (finding.kind === 'lone') return isIgnored(finding.work) ? [] : [finding];
    // Whatever a copy has brought in, the outputs show. One that cannot be described may be an output itself.
    const isInput = finding.kind === 'transfer' && !counts(finding.a) && !finding.a.leftOut;
    return [isInput ? { ...finding, leftOut: [] } : finding];
  });
  const harmless = withoutEffect(findings);
  const differences = findings.filter(
    (finding) => isDifference(finding) && !(outputsOnly && harmless.has(finding)),
  );
  const isShorter = (short: Run, long: Run): boolean => {
    const tail = long.work.slice(short.work.length);
    return isPrefix(short, long, partners) && (tail.some(counts) || (!outputsOnly && !tail.some(isIgnored)));
  };
  const prefix = isShorter(a, b) ? 'a' : isShorter(b, a) ? 'b' : undefined;
  const [ending] =
    left.ending && right.ending
      ? setting('The programs ended differently', endingText(left.ending), endingText(right.ending))
      : [];
  const cutShort = [a, b].filter(({ recording }) => !recording.ending).map(({ name }) => name);
  const isEmpty = !a.work.some(counts) && !b.work.some(counts);
  const gaps = [a, b].flatMap(({ name, recording }) => recording.gaps.map((gap) => ({ run: name, ...gap })));
  const hasGaps =
    isEmpty ||
    damage !== undefined ||
    cutShort.length + gaps.length > 0 ||
    findings.some((finding) => gapsOf(finding).length > 0);
  const unusedIgnores = ignoring.unused([a, b]);
  const isWhole = !stoppedEarly && damage === undefined;
  const isDifferent = differences.length > 0 || prefix !== undefined || ending !== undefined;
  return {
    verdict: isDifferent ? 'different' : hasGaps ? 'incomplete' : 'same',
    cause: differences.length > 0 ? findCause(findings, harmless, { a, b }, isWhole) : undefined,
    ...{ findings, differences, harmless, outputsOnly, isWhole, hasGaps },
    outputs: findings.flatMap(outputsOf),
    hasTolerance: atol + rtol > 0,
    prefix,
    ending,
    cutShort,
    gaps,
    extraAllocations: { a: countExtraAllocations(left, right), b: countExtraAllocations(right, left) },
    isEmpty,
    onVirtualGpu: [a, b].filter(({ recording }) => recording.virtualGpu).map(({ name }) => name),
    isPartlyTracked: a.work.some((work) => {
      const partner = partners.get(work);
      return work.kind === 'launch' && partner?.kind === 'launch' && isTracked(work) !== isTracked(partner);
    }),
    stoppedEarly,
    damage,
    unusedTypes: typing.unused(a),
    unusedIgnores,
    ignoresSomething: unusedIgnores.length < ignore.length,
    ignoredLaunches: all.flatMap((finding) =>
      finding.kind === 'lone' && isIgnored(finding.work) ? finding.work : [],
    ),
  };
}
