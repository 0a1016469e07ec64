// dist/loader.cjs: runs dist/hipx.cjs, with the code that V8 compiled for it on an earlier run.
import { readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';

import { makePrivateFolder, replaceFile } from '../../sdk/ts/base/files.js';
import { packageRoot, userCacheDir } from '../../sdk/ts/base/installation.js';

interface Bundle {
  readonly runCommand: () => unknown;
  readonly loadCore: () => unknown;
  readonly loadTools: () => unknown;
}

const bundlePath = join(packageRoot, 'dist/hipx.cjs');
const { size, mtimeMs, ctimeMs } = statSync(bundlePath);
// V8 checks its own version, but of the source only the length. Its data must stay aligned.
const stamp = Buffer.from(`${size} ${mtimeMs} ${ctimeMs}`.padEnd(64));

/** V8 keeps only the functions that have run, so each verb has a file. */
function cachePath(): string {
  const verb = /^[a-z]{1,10}$/.exec(process.argv[2] ?? '')?.[0] ?? 'other';
  return join(userCacheDir(), 'code', packageRoot, `${verb}.bin`);
}

function readCache(): Buffer | undefined {
  try {
    const cache = readFileSync(cachePath());
    return stamp.equals(cache.subarray(0, stamp.length)) ? cache.subarray(stamp.length) : undefined;
  } catch {
    return undefined;
  }
}

function writeCache(script: Script): void {
  try {
    const path = cachePath();
    makePrivateFolder(dirname(path));
    replaceFile(path, Buffer.concat([stamp, script.createCachedData()]));
  } catch {
    // A home that cannot be written only makes each start slower.
  }
}

function load(): Bundle {
  const source = `(function (module, require, __filename) {${readFileSync(bundlePath, 'utf8')}\n})`;
  const script = new Script(source, { filename: bundlePath, cachedData: readCache() });
  if (script.cachedDataRejected !== false) {
    process.once('exit', () => {
      writeCache(script);
    });
  }
  const loaded = { exports: {} };
  (script.runInThisContext() as (...args: unknown[]) => void)(loaded, createRequire(bundlePath), bundlePath);
  return loaded.exports as Bundle;
}

export const { runCommand, loadCore, loadTools } = load();
