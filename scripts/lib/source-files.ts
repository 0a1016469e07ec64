import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { HipxError } from '../../sdk/ts/base/error.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';

export interface SourceFiles {
  scripts: string[];
  /** Scripts, and the data files that prettier knows. */
  forPrettier: string[];
  native: string[];
}

/** The files under `paths`, or in the whole checkout, that git does not ignore. Fixtures are left as they are. */
export function sourceFiles(paths: readonly string[]): SourceFiles {
  const absolute = paths.map((path) => resolve(process.env.INIT_CWD ?? '.', path));
  const unknown = absolute.find((path) => !existsSync(path));
  if (unknown !== undefined) throw new HipxError(`${unknown} does not exist`);

  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', ...absolute];
  const { status, stdout, stderr, error } = spawnSync('git', args, { cwd: packageRoot, encoding: 'utf8' });
  if (status !== 0) throw new HipxError(`git cannot list the files: ${error?.message ?? stderr.trim()}`);
  const files = stdout
    .split('\0')
    .filter((file) => !file.startsWith('test/fixtures/') && existsSync(join(packageRoot, file)));
  const matching = (pattern: RegExp): string[] => files.filter((file) => pattern.test(file));
  return {
    scripts: matching(/\.[cm]?[jt]s$/),
    forPrettier: matching(/\.([cm]?[jt]s|json|ya?ml)$/),
    native: matching(/\.(c|cpp|h|hpp|hip)$/),
  };
}
