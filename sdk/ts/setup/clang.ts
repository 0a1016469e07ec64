// Compiles GPU code of hipx's own and of tools, with the clang of the build. What it makes is kept in the cache.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';

import { readCached, writeCached } from '../base/cache.js';
import { HipxError } from '../base/error.js';
import { currentBuild, packageRoot, packageVersion } from '../base/installation.js';
import { findClang } from './build-tools.js';
import { digest, digestOfFolders } from './digest.js';
import { findProgram } from './programs.js';
import { rocmFor } from './stamp.js';

export const PROBE_HEADERS = join(packageRoot, 'sdk/probe');
const TIME_LIMIT_MS = 120_000;
const MAX_OUTPUT_BYTES = 2 ** 28;

let foundClang: { path: string; identity: string } | undefined;

function clang(): { path: string; identity: string } {
  if (foundClang) return foundClang;
  const name = findClang(rocmFor(currentBuild()).includeDir);
  const path = findProgram(name) ?? name;
  const { size, mtimeMs } = statSync(path, { throwIfNoEntry: false }) ?? {};
  return (foundClang = {
    path,
    identity: `${path} ${size} ${mtimeMs} ${packageVersion()} ${digestOfFolders([PROBE_HEADERS])}`,
  });
}

/** `key` says all that the output depends on. */
export function runClang(args: readonly string[], input: string, key: string): Buffer {
  const { path, identity } = clang();
  const name = digest([identity, ...args, key]);
  const cached = readCached('probes', name);
  if (cached) return cached;
  const options = { input, timeout: TIME_LIMIT_MS, maxBuffer: MAX_OUTPUT_BYTES };
  const { error, status, stdout, stderr } = spawnSync(path, [...args, '-o', '-', '-'], options);
  if (error) throw new HipxError(`cannot run ${path}, which compiles probes: ${error.message}`);
  if (status !== 0) throw new HipxError(`the probe does not compile:\n${stderr.toString().trimEnd()}`);
  writeCached('probes', name, stdout);
  return stdout;
}
