// What users' programs rely on. The lists in test/fixtures/released/ may only grow: a line that hipx no longer
// yields is a broken promise. HIPX_TEST_PIN=1 adds today's lines to them, for a new release.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, it } from 'vitest';

import {
  compile,
  demoSource,
  hipxOnGpu,
  packageRoot,
  release,
  run,
  scratchDir,
  sdkLibrary,
  succeeded,
  symbolsOf,
} from '../../support/index.js';
import { describeCAbi } from './c-abi.js';
import { describeVerbs, variablesInSource } from './command-line.js';
import { describeExports } from './typescript-api.js';

const keptDir = join(packageRoot, 'test/fixtures/released');
const includeDir = join(packageRoot, 'sdk/include');

const keptLines = (list: string): string[] => readFileSync(join(keptDir, list), 'utf8').trimEnd().split('\n');

function missingFrom(today: readonly string[], list: string): string[] {
  const present = new Set(today);
  return keptLines(list).filter((line) => !present.has(line));
}

it.each<[string, () => string[] | Promise<string[]>]>([
  ['symbols.txt', () => symbolsOf(sdkLibrary, '-D')],
  ['c-abi.txt', () => describeCAbi(includeDir)],
  ['typescript-core.txt', () => describeExports(join(packageRoot, 'sdk/ts/core.ts'))],
  ['verbs.txt', describeVerbs],
])('keeps all of %s', async (list, describeToday) => {
  const today = await describeToday();
  if (process.env.HIPX_TEST_PIN) {
    const lines = [...new Set([...keptLines(list), ...today])].filter(Boolean).sort();
    writeFileSync(join(keptDir, list), `${lines.join('\n')}\n`);
  }
  expect(missingFrom(today, list)).toEqual([]);
});

it('keeps the variables that the manual names', () => {
  expect(missingFrom(variablesInSource(), 'variables.txt')).toEqual([]);
});

it('notices two fields that change places', async () => {
  const copy = scratchDir();
  cpSync(includeDir, copy, { recursive: true });
  const header = join(copy, 'hipx/abi/operations.h');
  const swap = (field: string): string => (field.includes('grid') ? 'block;' : 'grid;');
  writeFileSync(header, readFileSync(header, 'utf8').replace(/(?<=hipx_dimensions )(grid|block);/g, swap));
  expect(missingFrom(await describeCAbi(copy), 'c-abi.txt')).toEqual([
    expect.stringMatching(/^struct hipx_launch_event\.block /),
    expect.stringMatching(/^struct hipx_launch_event\.grid /),
  ]);
});

describe('a C++ tool of the released version', () => {
  async function expectItWorks(headers: string): Promise<void> {
    const tool = await compile('released/tool.cpp', {
      kind: 'library',
      optimize: 0,
      flags: [`-I${headers}`],
      libraries: [sdkLibrary],
    });
    const app = await compile(demoSource);
    const { stdout, stderr } = succeeded(await hipxOnGpu(['run', tool], [app]));
    expect(stdout).toBe('scaled: 3 6 9 12 5 6 7 8\nallocating 256 MiB: hipErrorOutOfMemory\n');
    expect(stderr.split('\n').filter((line) => line.startsWith('tool: '))).toEqual([
      'tool: allocated 32',
      'tool: copy of 32',
      'tool: scale has 2 arguments',
      'tool: 1 became 3',
      'tool: copy of 32',
      'tool: freed 32',
      'tool: 1 device, 1 code object with scale, 1 packet, 1 record of 4 blocks',
    ]);
  }

  it('runs as it was compiled then', async (context) => {
    context.skip(release.name !== '5.2', 'the kept headers were generated for HIP 5.2');
    const dir = scratchDir();
    succeeded(await run('tar', ['-xf', join(keptDir, 'headers-hip-5.2.tar.gz'), '-C', dir]));
    await expectItWorks(join(dir, 'include'));
  });

  it("compiles against today's headers", () => expectItWorks(join(release.build.prefix, 'include')));
});
