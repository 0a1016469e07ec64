// What the tests of instrumentation share.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import type { ProbeReport, Probes } from '../../../programs/gpu/instrument/probes.js';
import {
  compile,
  hipxOnGpu,
  markedLine,
  programsDir,
  type RunOptions,
  type RunResult,
  scratchDir,
  succeeded,
} from '../../../support/index.js';
import { toolOf } from '../code/support.js';

export const appSource: string = join(programsDir, 'gpu/instrument/app.hip');

export const app = (): Promise<string> => compile(appSource, { flags: ['-g'], libraries: ['dl'] });

export const lineOf = (word: string): number => markedLine(appSource, word);

export async function runApp(
  verb: readonly string[],
  cases: readonly string[],
  options: RunOptions = {},
): Promise<RunResult> {
  return hipxOnGpu(verb, [await app(), ...cases], options);
}

/** Under test/programs/gpu/instrument/probes.ts. */
export async function runProbed(
  probes: Probes,
  cases: readonly string[],
  options: RunOptions = {},
): Promise<RunResult & ProbeReport> {
  const cwd = scratchDir();
  const tool = join(programsDir, 'gpu/instrument/probes.ts');
  const result = succeeded(
    await runApp(['run', tool], cases, { ...options, cwd, env: { ...options.env, PROBES: probes } }),
  );
  return { ...result, ...(JSON.parse(readFileSync(join(cwd, 'probes.json'), 'utf8')) as ProbeReport) };
}

/** `body` has the SDK as `hipx`, and an array `seen`, which is returned. */
export async function runTool<Seen>(
  body: string,
  cases: readonly string[],
  options: RunOptions = {},
): Promise<RunResult & { seen: Seen[] }> {
  const cwd = scratchDir();
  const tool = toolOf(`const seen = [];\n${body}
    hipx.onFinish(() => process.getBuiltinModule('fs').writeFileSync('seen.json', JSON.stringify(seen)));`);
  const result = await runApp(['run', tool], cases, { ...options, cwd });
  try {
    return { ...result, seen: JSON.parse(readFileSync(join(cwd, 'seen.json'), 'utf8')) as Seen[] };
  } catch {
    throw new Error(`the tool did not finish: ${result.stderr}`);
  }
}
