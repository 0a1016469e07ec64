import { refuse } from '../../api/scalars.js';
import { suggestion } from '../../base/suggest.js';
import type * as stored from '../../formats/recording/model.js';
import { checkedTolerance } from '../../formats/recording/memory/piece.js';
import { type Recording, storedForm } from '../../formats/recording/open-recording.js';
import { parseTypeRule } from '../../formats/recording/type-rules.js';
import { type Comparison as Found, compareRuns, type ComparisonSettings } from './compare.js';
import { parseIgnoreRule } from './ignoring.js';
import { compareJobs, jobsIn } from './ranks.js';
import { jsonReport, type Report } from './json-report.js';
import { reportLines } from './report.js';

export interface CompareOptions extends Omit<ComparisonSettings, 'types' | 'ignore'> {
  /** Each as `hipx diff --type` takes it: "half", "2=half" or "gemm:2=half". */
  readonly types?: readonly string[];
  /** Each as `hipx diff --ignore` takes it: "gemm", "gemm:2" or ":workspace". */
  readonly ignore?: readonly string[];
  /** Told what is wrong with the file of each recording, before it is compared. */
  readonly onProblem?: (message: string) => void;
}

/** Its fields are those that `hipx diff --json` prints. */
export interface Comparison extends Report {
  /** What `hipx diff` prints. */
  lines(): Iterable<string>;
}

const KINDS: Readonly<Record<keyof CompareOptions, string>> = {
  ...{ atol: 'number', rtol: 'number', bitwise: 'boolean', first: 'boolean', outputsOnly: 'boolean' },
  ...{ types: 'list', ignore: 'list', onProblem: 'function' },
};

function checkOptions(options: unknown): void {
  if (typeof options !== 'object' || !options) refuse("compareRecordings's options", options, 'an object');
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(KINDS, name))
      throw new TypeError(`compareRecordings has no option ${name}${suggestion(name, Object.keys(KINDS))}`);
    const kind = KINDS[name as keyof CompareOptions];
    const isList = Array.isArray(value) && value.every((each) => typeof each === 'string');
    if (value !== undefined && kind !== 'number' && kind !== (isList ? 'list' : typeof value))
      refuse(name, value, kind === 'list' ? 'a list of strings' : `a ${kind}`);
  }
}

/** Finds where two recorded runs part. Each is a path, or the result of `openRecording`. Jobs are given by their folders. */
export function compareRecordings(
  a: Recording | string,
  b: Recording | string,
  options: CompareOptions = {},
): Comparison {
  checkOptions(options);
  checkedTolerance(options);
  const { types = [] } = options;
  const settings = {
    ...options,
    types: types.map(parseTypeRule),
    ignore: options.ignore?.map(parseIgnoreRule),
  };
  const compare = (left: stored.Recording, right: stored.Recording): Found => {
    for (const problem of [...left.problems, ...right.problems]) options.onProblem?.(problem);
    try {
      return compareRuns(left, right, settings);
    } finally {
      for (const { contents } of [left, right]) contents.close();
    }
  };
  const jobs = jobsIn(a, b);
  if (jobs) return compareJobs(jobs, compare);
  const found = compare(storedForm(a), storedForm(b));
  return { ...jsonReport(found), lines: () => reportLines(found) };
}
