// The runtime and the SDK each read code objects, and must find the same in them.
import { expect, it } from 'vitest';

import { extractCodeObjects } from '../../../../sdk/ts/formats/code/extract.js';
import { compile, run, scratchDir, succeeded } from '../../../support/index.js';
import { assembled, codeObject } from '../../../unit/formats/code/files.js';
import { WITH_RUNTIME_SOURCES } from './support.js';

/** For each file: its target, and its kernel's LDS, scratch, arguments and vector registers. */
async function readByBoth(corpus: readonly Buffer[]): Promise<unknown[][]> {
  const program = await compile('gpu/elf/describe.cpp', WITH_RUNTIME_SOURCES);
  const files = Object.fromEntries(corpus.entries());
  const { stdout } = succeeded(await run(program, Object.keys(files), { cwd: scratchDir(files) }));
  const bySdk = corpus
    .flatMap((bytes) => [...extractCodeObjects(bytes)])
    .map(({ target = '', kernels: [kernel] }) => [
      target,
      kernel?.staticLds,
      kernel?.scratch,
      kernel?.kernargSize,
      kernel?.vgprs ?? 0,
    ]);
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line): unknown => JSON.parse(line)),
  ).toEqual(bySdk);
  return bySdk;
}

it('read the target and the sizes of assembly that has no metadata', async () => {
  const targets = ['gfx803', 'gfx90a', 'gfx90a:sramecc+:xnack-', 'gfx942:xnack+', 'gfx1201', 'gfx11-generic'];
  expect(await readByBoth(targets.map((target) => assembled(target, 'first')))).toEqual(
    targets.map((target) => [target, 256, 16, 12, 0]),
  );
});

it('read compiled kernels', async () => {
  const found = await readByBoth([codeObject('gfx90a:xnack-', 'first'), codeObject('gfx1100', 'first')]);
  expect(found.map((each) => each.slice(0, 2))).toEqual([
    ['gfx90a:xnack-', 32],
    ['gfx1100', 32],
  ]);
});

it('give each number in the header the same processor', async () => {
  const code = assembled('gfx1100', 'first');
  const found = await readByBoth(
    Array.from({ length: 256 }, (_, machine) => Buffer.from(code).fill(machine, 48, 49)),
  );
  expect([0x4f, 0x51, 0x58, 0x5f, 0xff].map((machine) => found[machine]?.[0])).toEqual([
    'gfx950',
    'gfx9-generic',
    'gfx1153',
    'gfx9-4-generic',
    '',
  ]);
});
