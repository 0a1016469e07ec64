// What the npm scripts have in common.
import { spawnSync, type SpawnSyncOptions } from 'node:child_process';
import { constants } from 'node:os';
import { join } from 'node:path';
import { report } from '../../sdk/ts/setup/build-step.js';
import { HipxError } from '../../sdk/ts/base/error.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';

/** The status of a script that could not do its check on this machine, as Automake's tests have it. */
export const SKIPPED = 77;

function isUsageError(error: unknown): error is Error {
  return error instanceof Error && String((error as NodeJS.ErrnoException).code).startsWith('ERR_PARSE_ARGS');
}

/** Ends the process with the status that `body` gives, or with the message of an expected error. */
export async function main(body: () => number | Promise<number>): Promise<void> {
  try {
    process.exitCode = await body();
  } catch (error) {
    if (!(error instanceof HipxError) && !isUsageError(error)) throw error;
    report(error.message);
    process.exitCode = 1;
  }
}

/** Runs a command on this terminal from the package's root, and returns its status as a shell would. */
export function runVisibly(program: string, args: readonly string[], options: SpawnSyncOptions = {}): number {
  const { status, signal, error } = spawnSync(program, args, {
    cwd: packageRoot,
    stdio: 'inherit',
    ...options,
  });
  if (error) throw new HipxError(`cannot run ${program}: ${error.message}`);
  return signal ? 128 + constants.signals[signal] : (status ?? 1);
}

export function npmProgram(name: string): string {
  return join(packageRoot, 'node_modules/.bin', name);
}

export function runVitest(args: readonly string[], env: NodeJS.ProcessEnv = {}): number {
  return runVisibly(npmProgram('vitest'), ['run', ...args], { env: { ...process.env, ...env } });
}

/** Given no files, most tools would take all of them, or read stdin. */
export function runOnFiles(program: string, options: readonly string[], files: readonly string[]): number {
  return files.length > 0 ? runVisibly(program, [...options, '--', ...files]) : 0;
}
