// What a replay has found, as data and as text.
import { counted } from '../../base/counted.js';
import { durationText } from '../../base/units.js';
import { titleOf } from './choose.js';
import type { OutputDifference } from './outputs.js';

const MAX_LISTED_LAUNCHES = 5;

export type Verdict = 'same' | 'different' | 'incomplete';

/** The runs of one kernel on one launch's inputs. */
export interface Trial {
  readonly runs: number;
  /** How many of them left other outputs than the recorded ones, beyond the tolerance. */
  readonly differentRuns: number;
  /** How many results there were among them, by their bits. */
  readonly distinctResults: number;
  /** Of the first run that differed. */
  readonly differences: readonly OutputDifference[];
  /** The most elements of a run that had other bits, and counted as equal. */
  readonly tolerated: number;
  /** The median, by the GPU's own clock. */
  readonly nanoseconds: number;
}

export interface ReplayedLaunch {
  /** The N of `Kernel #N`. */
  readonly number: number;
  readonly name: string;
  /** That of the replacement, if there is one. */
  readonly verdict: Verdict;
  readonly original?: Trial;
  readonly replacement?: Trial;
  /** How a run ended that left no outputs, as after a fault. */
  readonly failure?: string;
  /** Why it was not run, or why its result does not settle the verdict. */
  readonly leftOut?: string;
}

export interface ReplayReport {
  readonly verdict: Verdict;
  /** The GPU's. */
  readonly target: string;
  readonly virtualGpu: boolean;
  readonly launches: readonly ReplayedLaunch[];
  /** Why the program may have launched more than these. */
  readonly gaps: readonly string[];
}

function* differenceLines({
  memory,
  type,
  count,
  first,
  strays,
  firstStray,
}: OutputDifference): Generator<string> {
  const values = (amount: number): string => counted(amount, type === 'uint8' ? 'byte' : `${type} value`);
  if (first) {
    const example = `idx ${first.index}: ${first.recorded} recorded, ${first.replayed} now`;
    yield `${memory}: ${values(count)} ${count === 1 ? 'differs' : 'differ'} (first: ${example})`;
  }
  if (strays > 0)
    yield `${memory}: ${values(strays)} changed that the recorded kernel did not touch (first: idx ${firstStray})`;
}

function* trialLines(who: string, trial: Trial): Generator<string> {
  const { runs, differentRuns, distinctResults, differences, tolerated } = trial;
  const closeness =
    tolerated > 0 ? `, with ${counted(tolerated, 'value')} equal but for their bits` : ', bit for bit';
  yield differentRuns === 0
    ? `  ${who} agrees with the recording${runs > 1 ? ` in all ${runs} runs` : ''}${closeness}.`
    : `  ${who} differs from the recording${runs > 1 ? ` in ${differentRuns} of ${runs} runs` : ''}:`;
  for (const difference of differences) for (const line of differenceLines(difference)) yield `    ${line}`;
  if (distinctResults > 1)
    yield `  Its results vary: ${runs} runs on the same inputs gave ${distinctResults} different ones.`;
}

function timesText(original: number, replacement: number): string {
  const ratio = original > 0 ? `, ${(replacement / original).toFixed(2)} times` : ', against';
  return `takes ${durationText(Math.round(replacement))}${ratio} the original's ${durationText(Math.round(original))}`;
}

function* launchLines(launch: ReplayedLaunch): Generator<string> {
  const { original, replacement, failure, leftOut } = launch;
  yield titleOf(launch);
  if (original && (!replacement || original.differentRuns > 0 || original.distinctResults > 1))
    yield* trialLines(replacement ? 'The original' : 'It', original);
  if (replacement) yield* trialLines('The replacement', replacement);
  if (original && replacement)
    yield `  The replacement ${timesText(original.nanoseconds, replacement.nanoseconds)}.`;
  else if (original) yield `  It takes ${durationText(Math.round(original.nanoseconds))}.`;
  if (failure) yield `  It failed: ${failure}.`;
  if (leftOut) yield `  This settles nothing: ${leftOut}.`;
}

function* leftOutLines(launches: readonly ReplayedLaunch[]): Generator<string> {
  for (const reason of new Set(launches.map(({ leftOut }) => leftOut))) {
    const all = launches.filter(({ leftOut }) => leftOut === reason);
    const more = all.length > MAX_LISTED_LAUNCHES ? ` and ${all.length - MAX_LISTED_LAUNCHES} more` : '';
    yield `Left out (${reason}): ${all.slice(0, MAX_LISTED_LAUNCHES).map(titleOf).join(', ')}${more}`;
  }
}

function headlineOf({ launches }: ReplayReport): string {
  const wrong = launches.filter(({ verdict }) => verdict === 'different');
  const right = launches.filter(({ verdict }) => verdict === 'same');
  const all = counted(launches.length, 'launch', 'launches');
  if (wrong[0])
    return `Other outputs than the recorded ones in ${wrong.length} of ${all}, first in ${titleOf(wrong[0])}.`;
  const isExact = right.every(({ original, replacement }) => (replacement ?? original)?.tolerated === 0);
  return `${right.length} of ${all} gave the recorded outputs${isExact ? ', bit for bit' : ''}.`;
}

/** `isWhole` if it is of the whole recording. Then only the launches that stand out are listed. */
export function* reportLines(report: ReplayReport, isWhole: boolean): Generator<string> {
  const { launches, gaps, virtualGpu } = report;
  const hasRun = ({ original, failure }: ReplayedLaunch): boolean => (original ?? failure) !== undefined;
  const standsOut = ({ verdict, original, replacement }: ReplayedLaunch): boolean =>
    verdict !== 'same' ||
    [original, replacement].some((trial) => trial && trial.differentRuns + trial.distinctResults > 1);
  const replaced = launches.filter(({ replacement }) => replacement);
  if (isWhole) yield headlineOf(report);
  if (isWhole && replaced.length > 0) {
    const [before, after] = (['original', 'replacement'] as const).map((which) =>
      replaced.reduce((sum, launch) => sum + (launch[which]?.nanoseconds ?? 0), 0),
    ) as [number, number];
    yield `Over ${counted(replaced.length, 'launch', 'launches')}, the replacement ${timesText(before, after)}.`;
  }
  for (const launch of launches.filter((each) => hasRun(each) && (!isWhole || standsOut(each)))) {
    if (isWhole) yield '';
    yield* launchLines(launch);
  }
  yield* leftOutLines(launches.filter((each) => !hasRun(each)));
  for (const gap of gaps) yield `There may have been more launches: ${gap}.`;
  if (virtualGpu) yield 'Note: this ran on the virtual GPU, whose times say nothing about hardware.';
}
