import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';

import { generate } from '../../../codegen/generate.js';
import { findRocm } from '../../../sdk/ts/setup/rocm.js';
import { chooseRocm } from '../../../sdk/ts/setup/stamp.js';
import { scratchDir } from '../../support/scratch.js';
import { rocmTree } from './rocm-tree.js';

/** Puts a Python environment on PATH, whose rocm-sdk runs `body`. Gives what it has been asked so far. */
function activate(body: string): () => string {
  const bin = scratchDir({ 'rocm-sdk': `#!/bin/sh\necho "$*" >>"$0.log"\n${body}\n`, 'rocm-sdk.log': '' });
  chmodSync(join(bin, 'rocm-sdk'), 0o755);
  vi.stubEnv('PATH', `${bin}${delimiter}${process.env.PATH}`);
  return () => readFileSync(join(bin, 'rocm-sdk.log'), 'utf8');
}

beforeEach(() => {
  vi.stubEnv('ROCM_PATH', '');
});
afterEach(() => {
  vi.unstubAllEnvs();
});

it("the wheels on PATH come before the system's ROCm, and after a named one", () => {
  const root = rocmTree('7.12.0');
  const asked = activate(`echo unpacking; echo '${root}'`);
  expect(chooseRocm(rocmTree('9.0.0')).rocm.version.major).toBe(9);
  expect(asked()).toBe('');
  expect(findRocm().root).toBe(root);
  expect(asked()).toBe('path --root\n');
});

it('a build remembers their folder, until another environment is on PATH', async () => {
  const [first, second] = [rocmTree('7.12.0'), rocmTree('7.13.0')];
  const asked = activate(`echo '${first}'`);
  const stamp = { state: '', wheels: chooseRocm(undefined).wheels };
  vi.resetModules(); // as in the next process
  const later = await import('../../../sdk/ts/setup/stamp.js');
  expect(later.chooseRocm(undefined, stamp).rocm.root).toBe(first);
  expect(asked()).toBe('path --root\n');
  activate(`echo '${second}'`);
  expect(later.chooseRocm(undefined, stamp).rocm.root).toBe(second);
});

it('a folder of theirs that holds no ROCm is refused', () => {
  activate(`echo '${scratchDir()}'`);
  expect(() => findRocm()).toThrow(/^`rocm-sdk path --root` names .*, which holds no ROCm/);
});

it("with only the core wheel, the system's ROCm is taken, and rocm[devel] is named", () => {
  activate('echo "ERROR: no such module" >&2; exit 1');
  expect(chooseRocm(undefined).wheels?.problem).toMatch(/pip install 'rocm\[devel\]'.*ERROR: no such module/);
});

it('the core wheel, which lacks the headers of HSA, is refused with the name rocm[devel]', async () => {
  const core = rocmTree('7.12.0', { 'include/hip/hip_runtime_api.h': '', 'include/hip/hip_ext.h': '' });
  await expect(generate({ includeDir: join(core, 'include'), outDir: scratchDir() })).rejects.toThrow(
    /hsa\/hsa.h is missing.*rocm\[devel\]/,
  );
});
