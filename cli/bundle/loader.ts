// dist/loader.cjs: runs dist/hipx.cjs, with the code that V8 compiled for it on an earlier run.
import { readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Script } from 'node:vm';

import { readCached, writeCached } from '../../sdk/ts/base/cache.js';
import { packageRoot } from '../../sdk/ts/base/installation.js';

interface Bundle {
  readonly runCommand: () => unknown;
  readonly loadCore: () => unknown;
  readonly loadTools: () => unknown;
}

const bundlePath = join(packageRoot, 'dist/hipx.cjs');
const { size, mtimeMs, ctimeMs } = statSync(bundlePath);
// V8 checks its own version, but of the source only the length. Its data must stay aligned.
const stamp = Buffer.from(`${size} ${mtimeMs} ${ctimeMs}`.padEnd(64));

// V8 keeps only the functions that have run, so each verb has a file.
const cacheName = join(packageRoot, `${/^[a-z]{1,10}$/.exec(process.argv[2] ?? '')?.[0] ?? 'other'}.bin`);

function compiledCode(): Buffer | undefined {
  const cached = readCached('code', cacheName);
  return cached?.subarray(0, stamp.length).equals(stamp) ? cached.subarray(stamp.length) : undefined;
}

function load(): Bundle {
  const source = `(function (module, require, __filename) {${readFileSync(bundlePath, 'utf8')}\n})`;
  const script = new Script(source, { filename: bundlePath, cachedData: compiledCode() });
  if (script.cachedDataRejected !== false) {
    process.once('exit', () => {
      writeCached('code', cacheName, Buffer.concat([stamp, script.createCachedData()]));
    });
  }
  const loaded = { exports: {} };
  (script.runInThisContext() as (...args: unknown[]) => void)(loaded, createRequire(bundlePath), bundlePath);
  return loaded.exports as Bundle;
}

export const { runCommand, loadCore, loadTools } = load();
