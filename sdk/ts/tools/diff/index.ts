import { refuse } from '../../api/scalars.js';
import { checkedTolerance } from '../../formats/recording/memory/piece.js';
import { type Recording, storedForm } from '../../formats/recording/open-recording.js';
import { parseTypeRule } from '../../formats/recording/type-rules.js';
import { compareRuns, type ComparisonSettings } from './compare.js';
import { jsonReport, type Report } from './json-report.js';
import { reportLines } from './report.js';

export interface CompareOptions extends Omit<ComparisonSettings, 'types'> {
  /** Each as `hipx diff --type` takes it: "half", "2=half" or "gemm:2=half". */
  readonly types?: readonly string[];
}

/** Its fields are those that `hipx diff --json` prints. */
export interface Comparison extends Report {
  /** What `hipx diff` prints. */
  lines(): Iterable<string>;
}

/** Finds where two recorded runs part. Each is a path, or the result of `openRecording`. */
export function compareRecordings(
  a: Recording | string,
  b: Recording | string,
  options: CompareOptions = {},
): Comparison {
  const { types = [] } = options;
  checkedTolerance(options);
  if (!Array.isArray(options.types ?? [])) refuse('types', types, 'a list');
  const [left, right] = [storedForm(a), storedForm(b)];
  try {
    const found = compareRuns(left, right, { ...options, types: types.map(parseTypeRule) });
    return { ...jsonReport(found), lines: () => reportLines(found) };
  } finally {
    for (const { contents } of [left, right]) contents.close();
  }
}
