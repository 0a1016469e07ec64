// Compares two recordings of an MPI job, rank by rank.
import { basename } from 'node:path';

import { counted } from '../../base/counted.js';
import { HipxError } from '../../base/error.js';
import { groupBy } from '../../base/group.js';
import { openFiles, type TraceFile } from '../../formats/container/index.js';
import { placeIn } from '../../formats/container/ranks.js';
import type { Recording, Work } from '../../formats/recording/model.js';
import { isRecording, readRecording } from '../../formats/recording/recording-reader.js';
import type { Comparison } from './compare.js';
import { jsonReport, type RankReport, type Report } from './json-report.js';
import { reportLines } from './report.js';
import { type RunName, RUNS } from './run.js';

const MAX_RANKS_LISTED = 16;
const MAX_JOB_SIZE = 2 ** 20;
/** Hosts' clocks are taken to agree within this many milliseconds. */
const CLOCK_SKEW = 100;

type Job = ReadonlyMap<number, TraceFile>;

/** Nothing unless the folder holds only recordings, each of another rank. */
function jobIn(location: unknown): Job | undefined {
  if (typeof location !== 'string') return undefined;
  const { files, unreadable } = openFiles(location);
  const job = new Map(files.map((file) => [file.description.rank ?? -1, file]));
  const isFolder = files[0]?.path !== location;
  return isFolder &&
    unreadable.length === 0 &&
    files.every(isRecording) &&
    job.size === files.length &&
    !job.has(-1)
    ? job
    : undefined;
}

/** Both, if each is the folder of a job, and one has several ranks. */
export function jobsIn(a: unknown, b: unknown): Record<RunName, Job> | undefined {
  const [left, right] = [jobIn(a), jobIn(b)];
  return left && right && left.size + right.size > 2 ? { a: left, b: right } : undefined;
}

/** When and how a rank went wrong. */
interface Onset {
  readonly works: Partial<Record<RunName, Pick<Work, 'id' | 'time'>>>;
  /** The difference came from outside its GPU, so another rank may have sent it. */
  readonly isReceived: boolean;
  readonly hasEffect: boolean;
}

interface Compared {
  readonly report: RankReport;
  readonly lines: readonly string[];
  readonly onset: Onset;
}

function onsetOf({ cause, harmless }: Comparison): Onset {
  const finding = cause?.finding;
  const works = finding?.kind === 'lone' ? { [finding.run]: finding.work } : { a: finding?.a, b: finding?.b };
  const isCopy =
    cause?.kind === 'transfer' &&
    cause.finding.a.kind === 'copy' &&
    cause.finding.a.direction.startsWith('host');
  return {
    works: Object.fromEntries(
      Object.entries(works).map(([run, work]) => [run, work && { id: work.id, time: work.time }]),
    ),
    isReceived: isCopy || cause?.kind === 'input',
    hasEffect: !finding || !harmless.has(finding),
  };
}

/** What a rank receives was sent earlier, so the earliest difference is not one that was passed on. */
function inOrderOfOnset(differing: readonly Compared[], hasOneClock: boolean): Compared[] {
  const located = differing.filter(({ onset }) => onset.works.a ?? onset.works.b);
  const timed = (['b', 'a'] as const).find((run) =>
    located.every(({ onset }) => Number.isFinite(onset.works[run]?.time)),
  );
  const keyOf = ({ onset: { works, isReceived, hasEffect } }: Compared): number[] => {
    const work = timed ? works[timed] : (works.a ?? works.b);
    const moment = timed
      ? [(work?.time ?? 0) + (isReceived && !hasOneClock ? CLOCK_SKEW : 0)]
      : [Number(isReceived), work?.id ?? 0];
    return [Number(!hasEffect), Number(!work), ...moment];
  };
  return differing.toSorted((x, y) => {
    const [left, right] = [keyOf(x), keyOf(y)];
    return left.map((key, index) => key - (right[index] as number)).find((order) => order !== 0) ?? 0;
  });
}

/** "0-3, 7". */
function ranksText(ranks: readonly number[]): string {
  const parts = ranks.flatMap((rank, index) => {
    const [continues, goesOn] = [ranks[index - 1] === rank - 1, ranks[index + 1] === rank + 1];
    return continues ? (goesOn ? [] : `-${rank}`) : `${index > 0 ? ', ' : ''}${rank}`;
  });
  return `${ranks.length > 1 ? 'ranks' : 'rank'} ${parts.join('')}`;
}

function missingIn(job: Job, other: Job): number[] {
  const files = [...job.values()];
  const size = Math.min(
    MAX_JOB_SIZE,
    files.reduce((most, { path }) => Math.max(most, placeIn(basename(path))?.size ?? 0), 0),
  );
  return [...new Set([...Array(size).keys(), ...other.keys()])]
    .filter((rank) => !job.has(rank))
    .sort((x, y) => x - y);
}

function* jobLines(
  all: readonly Compared[],
  differing: readonly Compared[],
  shown: Compared | undefined,
  missing: Record<RunName, number[]>,
): Generator<string> {
  if (differing[0])
    yield `Rank ${differing[0].report.rank} went wrong first. Of ${counted(all.length, 'rank')}, these differ:`;
  for (const { report } of differing.slice(0, MAX_RANKS_LISTED))
    yield `  Rank ${report.rank}: ${report.firstDivergence?.message.replace('First divergence: ', '') ?? ''}`;
  if (differing.length > MAX_RANKS_LISTED) yield `  and ${differing.length - MAX_RANKS_LISTED} more`;
  const agreeing = all.filter(({ report }) => report.verdict !== 'different');
  for (const [verdict, group] of groupBy(agreeing, ({ lines }) => lines[0]))
    yield `In ${ranksText(group.map(({ report }) => report.rank))}: ${verdict ?? ''}`;
  for (const run of RUNS)
    if (missing[run].length > 0)
      yield `Left out: ${run.toUpperCase()} has no recording of ${ranksText(missing[run])}`;
  if (shown && shown.lines.length > 1) yield* ['', `Rank ${shown.report.rank}:`, ...shown.lines];
}

/** Its own fields are those of the rank that went wrong first; failing that, of the first that lacks something. */
export function compareJobs(
  jobs: Record<RunName, Job>,
  compare: (a: Recording, b: Recording) => Comparison,
): Report & { lines(): Iterable<string> } {
  const all = [...jobs.a].flatMap(([rank, file]): Compared[] => {
    const other = jobs.b.get(rank);
    if (!other) return [];
    const found = compare(readRecording(file), readRecording(other));
    return [
      { report: { rank, ...jsonReport(found) }, lines: [...reportLines(found)], onset: onsetOf(found) },
    ];
  });
  const ranks = all.map(({ report }) => report);
  const hosts = new Set([...jobs.a.values(), ...jobs.b.values()].map(({ description }) => description.host));
  const differing = inOrderOfOnset(
    all.filter(({ report }) => report.verdict === 'different'),
    hosts.size === 1,
  );
  // A rank that leaves the GPU alone in both runs is no reason to doubt the others.
  const lacking = all.find(
    ({ report }) =>
      report.verdict === 'incomplete' && !(report.empty && report.cutShort.length + report.gaps.length === 0),
  );
  const shown = differing[0] ?? lacking ?? all.find(({ report }) => !report.empty) ?? all[0];
  if (!shown) throw new HipxError('the two jobs have no rank in common');
  const missingRanks = { a: missingIn(jobs.a, jobs.b), b: missingIn(jobs.b, jobs.a) };
  const lacksRanks = missingRanks.a.length + missingRanks.b.length > 0;
  const inAll = (field: 'unusedTypes' | 'unusedIgnores'): string[] =>
    shown.report[field].filter((text) => ranks.every((each) => each[field].includes(text)));
  return {
    ...shown.report,
    verdict: shown.report.verdict === 'same' && lacksRanks ? 'incomplete' : shown.report.verdict,
    unusedTypes: inAll('unusedTypes'),
    unusedIgnores: inAll('unusedIgnores'),
    ranks,
    missingRanks,
    lines: () => jobLines(all, differing, shown, missingRanks),
  };
}
