import { mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { afterEach, describe, expect, it, vi } from 'vitest';

import { generate } from '../../../codegen/generate.js';
import { writeOutput } from '../../../codegen/write-output.js';
import { HipxError } from '../../../sdk/ts/base/error.js';
import { copyHeaders, packageRoot, run, scratchDir, textsIn } from '../../support/index.js';

const LAST_OUTPUT = { 'schema.json': 'last', 'ts/api.js': 'last' };

function copyOfHeaders(): string {
  const root = scratchDir();
  copyHeaders(root);
  return join(root, 'include');
}

afterEach(() => vi.unstubAllEnvs());

describe('a generator that fails says why in one line, and leaves the last output whole', () => {
  it.each<[string, (includeDir: string) => unknown, RegExp]>([
    [
      'no clang',
      () => vi.stubEnv('PATH', join(packageRoot, 'package.json')),
      /^clang was not found.*HIPX_CLANG/,
    ],
    [
      'a wrong HIPX_CLANG',
      () => vi.stubEnv('HIPX_CLANG', '/no/clang'),
      /^clang was not found at \/no\/clang$/,
    ],
    ['a HIPX_CLANG that is no clang', () => vi.stubEnv('HIPX_CLANG', 'true'), /^true printed no syntax tree/],
    ['a missing header', (dir) => rmSync(join(dir, 'hsa/hsa_ext_amd.h')), /hsa_ext_amd\.h is missing/],
    [
      'a header that does not parse',
      (dir) => writeFileSync(join(dir, 'hip/hip_runtime_api.h'), '\n#include <no/such.h>'),
      /do not parse: .*hip_runtime_api\.h:2:\d+: .*no\/such\.h/,
    ],
  ])('for %s', async (_, damage, message) => {
    const [includeDir, outDir] = [copyOfHeaders(), scratchDir(LAST_OUTPUT)];
    damage(includeDir);
    const error: unknown = await generate({ includeDir, outDir }).catch((reason: unknown) => reason);
    expect(error).toBeInstanceOf(HipxError);
    expect((error as Error).message.split('\n')).toEqual([expect.stringMatching(message)]);
    expect(textsIn(outDir)).toEqual(LAST_OUTPUT);
  });

  it('for a file that cannot be written', () => {
    const outDir = scratchDir(LAST_OUTPUT);
    mkdirSync(join(outDir, 'folder'));
    const files = ['schema.json', 'folder'].map((path) => ({ path, text: 'new' }));
    expect(() => writeOutput(outDir, files)).toThrow(/^cannot write to /);
    expect(textsIn(outDir)).toEqual(LAST_OUTPUT);
  });

  it('as a command, for a folder with no ROCm', async () => {
    const { status, stderr } = await run('npm', ['run', '-s', 'codegen', '--', '--rocm', scratchDir()], {
      cwd: packageRoot,
    });
    expect(status).toBe(1);
    expect(stderr).toMatch(/^hipx: --rocm names .* which holds no ROCm.*\n$/);
  });
});

it('a file that has not changed is not written again', () => {
  const outDir = scratchDir(LAST_OUTPUT);
  const { ino } = statSync(join(outDir, 'schema.json'));
  writeOutput(outDir, [{ path: 'schema.json', text: 'last' }]);
  expect(statSync(join(outDir, 'schema.json')).ino).toBe(ino);
});
