// Runs programs, and hipx, on the installation of chipStar that HIPX_TEST_CHIPSTAR names.
import { join, resolve } from 'node:path';

import { beforeEach } from 'vitest';

import {
  hipx,
  packageRoot,
  type ProcessOptions,
  programsDir,
  runProcess,
  type RunResult,
  scratchDir,
  succeeded,
} from '../../support/index.js';

export const chipStar: string = process.env.HIPX_TEST_CHIPSTAR ? resolve(process.env.HIPX_TEST_CHIPSTAR) : '';
export const BUILD_LIMIT_MS = 1_200_000;

/** At its usual level, chipStar logs on every run. At this one it would still show a call of hipx's that it dislikes. */
export const quiet = { CHIP_LOGLEVEL: 'warn' };

export function skipWithoutChipStar(): void {
  beforeEach((context) => context.skip(!chipStar, 'HIPX_TEST_CHIPSTAR names no installation of chipStar'));
}

/** A hipx with a build of its own, in build/NAME. */
export function hipxIn(
  name: string,
): (args: readonly string[], options?: ProcessOptions) => Promise<RunResult> {
  const env = { ...quiet, HIPX_BUILD_DIR: join(packageRoot, 'build', name) };
  return (args, options) => hipx(args, { ...options, env: { ...env, ...options?.env } });
}

export async function compileForChipStar(file: string, ...flags: string[]): Promise<string> {
  const output = join(scratchDir(), file.replace('.hip', ''));
  const args = ['-x', 'hip', '-std=c++17', '-O2', '-pthread', ...flags, join(programsDir, 'chipstar', file)];
  const env = { HIP_PLATFORM: 'spirv' };
  succeeded(await runProcess(join(chipStar, 'bin/hipcc'), [...args, '-o', output], { env }));
  return output;
}
