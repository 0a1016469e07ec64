// What the tests of `hipx check` share.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import type { CheckReport } from '../../../../sdk/ts/tools/check/check.js';
import {
  compile,
  hipxOnGpu,
  markedLine,
  programsDir,
  type RunOptions,
  type RunResult,
  scratchDir,
} from '../../../support/index.js';

export const EVERYTHING = ['--uninitialized', '--races', '--leaks'];

export const casesSource: string = join(programsDir, 'tools/check/cases.hip');

export const casesProgram = (): Promise<string> => compile(casesSource, { flags: ['-g'], optimize: 1 });

export const lineOf = (word: string): number => markedLine(casesSource, word);

export async function check(
  flags: readonly string[],
  command: readonly string[],
  options: RunOptions = {},
): Promise<RunResult & CheckReport> {
  const json = join(scratchDir(), 'report.json');
  const result = await hipxOnGpu(['check', '--json', json, ...flags], command, options);
  const text = readFileSync(json, 'utf8');
  if (text === '') throw new Error(`hipx wrote no report: ${result.stderr}`);
  return { ...result, ...(JSON.parse(text) as CheckReport) };
}

export async function checkCases(
  flags: readonly string[],
  ...cases: string[]
): Promise<RunResult & CheckReport> {
  return check(flags, [await casesProgram(), ...cases]);
}
