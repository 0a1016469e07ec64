// When a build moves on to another release of HIP, what it had made is kept beside it. libhipx_sdk hands a process
// over to the build that fits the HIP it loads (runtime/attach/other_builds.cpp).
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { replaceFile } from '../base/files.js';
import { type Build, buildIn, currentBuild, stampPath } from '../base/installation.js';
import { readRows } from './added-apis.js';

interface Runtime {
  readonly soname: string;
  readonly major: number;
  readonly minor: number;
}

const folderOf = (home: Build): string => join(home.dir, 'releases');
const indexPath = (home: Build): string => join(folderOf(home), 'index.tsv');

export function keptBuilds(home: Build): Build[] {
  return readRows(indexPath(home)).map(([name = '']) => buildIn(join(folderOf(home), name)));
}

/** `home` comes first. */
export const allBuilds = (home = currentBuild()): Build[] => [home, ...keptBuilds(home)];

/** Undefined for a build that has not been generated, or is of a hipx that kept none. */
export function runtimeOf(build: Build): Runtime | undefined {
  const outline = join(build.generatedDir, 'outline.json');
  if (!existsSync(outline)) return undefined;
  return (JSON.parse(readFileSync(outline, 'utf8')) as { runtime?: Runtime }).runtime;
}

const nameFor = ({ soname, major, minor }: Runtime): string => `${soname}-${major}.${minor}`;

/** Copies a finished build. It counts once `settleKeptBuilds` has run. */
export function keepCopy(home: Build): void {
  const runtime = runtimeOf(home);
  if (!runtime) return;
  const dir = join(folderOf(home), nameFor(runtime));
  const draft = buildIn(`${dir}.part`);
  for (const path of [dir, draft.dir]) rmSync(path, { recursive: true, force: true });
  const options = { recursive: true, preserveTimestamps: true };
  cpSync(home.generatedDir, draft.generatedDir, options);
  cpSync(home.prefix, draft.prefix, options);
  cpSync(stampPath(home), stampPath(draft));
  renameSync(draft.dir, dir);
}

/** Removes the copy for the release that `home` is now for, and those that are stale. Lists the others. */
export function settleKeptBuilds(home: Build, isStale: (build: Build) => boolean): Build[] {
  if (!existsSync(folderOf(home))) return [];
  const own = runtimeOf(home);
  const rows = readdirSync(folderOf(home)).flatMap((name) => {
    const build = buildIn(join(folderOf(home), name));
    if (build.dir === indexPath(home)) return [];
    const runtime = runtimeOf(build);
    if (runtime && name === nameFor(runtime) && name !== (own && nameFor(own)) && !isStale(build))
      return `${[name, runtime.soname, runtime.major, runtime.minor].join('\t')}\n`;
    rmSync(build.dir, { recursive: true });
    return [];
  });
  replaceFile(indexPath(home), rows.join(''));
  return keptBuilds(home);
}
