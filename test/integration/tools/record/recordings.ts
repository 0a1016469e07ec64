import { join } from 'node:path';

import {
  hipx,
  hipxOnGpu,
  type RunOptions,
  type RunResult,
  scratchDir,
  succeeded,
} from '../../../support/index.js';

export interface Recorded extends RunResult {
  readonly directory: string;
}

export interface RecordOptions extends RunOptions {
  readonly flags?: readonly string[];
}

export async function record(
  program: readonly string[],
  { flags = [], ...options }: RecordOptions = {},
): Promise<Recorded> {
  const directory = join(scratchDir(), 'recording');
  return { ...(await hipxOnGpu(['record', '-o', directory, ...flags], program, options)), directory };
}

/** The folder of the recording of a program that succeeds. */
export async function recorded(program: readonly string[], options?: RecordOptions): Promise<string> {
  const result = await record(program, options);
  succeeded(result);
  return result.directory;
}

export async function diff(...args: string[]): Promise<RunResult & { headline: string | undefined }> {
  const result = await hipx(['diff', ...args]);
  return { ...result, headline: result.stdout.split('\n')[0] };
}

export async function show(directory: string): Promise<string> {
  return succeeded(await hipx(['show', directory])).stdout;
}

export const MATCH = { status: 0, headline: 'Traces match exactly!' };
