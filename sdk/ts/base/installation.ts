// Where hipx and its build lie. Every `hipx` start imports this file, so it stays small.
import { constants, existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

import { canAccess } from './files.js';

const thisFile = fileURLToPath(import.meta.url);

/** As source this file is in sdk/ts/base/, and bundled it is in dist/. */
export const packageRoot: string = resolve(dirname(thisFile), thisFile.endsWith('.ts') ? '../../..' : '..');

let version: string | undefined;

export function packageVersion(): string {
  version ??= (JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8')) as { version: string })
    .version;
  return version;
}

export interface Build {
  /** Holds CMake's folders, the lock and the stamp. */
  dir: string;
  generatedDir: string;
  /** Holds include/ and lib/. */
  prefix: string;
}

export function userCacheDir(): string {
  const named = process.env.XDG_CACHE_HOME ?? '';
  // The XDG specification has a relative path ignored.
  return join(isAbsolute(named) ? named : join(homedir(), '.cache'), 'hipx');
}

export function buildIn(dir: string): Build {
  return { dir, generatedDir: join(dir, 'generated'), prefix: join(dir, 'prefix') };
}

export function stampPath(build: Build): string {
  return join(build.dir, 'stamp.json');
}

/** Its output goes to the package's own generated/, where editors and tsc look for the types. */
export const packageBuild: Build = {
  ...buildIn(join(packageRoot, 'build/default')),
  generatedDir: join(packageRoot, 'generated'),
};

export function isWritable(path: string): boolean {
  return canAccess(path, constants.W_OK);
}

/** The time tells a copy of the package from one that is later installed in its place. */
export function cachedBuildDir(root: string): string {
  const installedAt = statSync(join(root, 'package.json'), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return join(userCacheDir(), 'builds', root, String(Math.trunc(installedAt)));
}

/** Where a new build goes. */
export function writableBuild(): Build {
  const named = process.env.HIPX_BUILD_DIR && resolve(process.env.HIPX_BUILD_DIR);
  if (named) return named === packageBuild.dir ? packageBuild : buildIn(named);
  if (isWritable(packageRoot)) return packageBuild;
  return buildIn(cachedBuildDir(packageRoot));
}

/** The build in use. A read-only install uses the one that came with it, until the user has one of their own. */
export function currentBuild(): Build {
  const own = writableBuild();
  if (own === packageBuild || process.env.HIPX_BUILD_DIR || existsSync(stampPath(own))) return own;
  return existsSync(stampPath(packageBuild)) ? packageBuild : own;
}
