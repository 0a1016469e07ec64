// The command, on recordings of test/programs/compare/solver.hip that the first version made with ROCm 5.2.
// Every later version must read them: never make them anew.
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { packageRoot } from '../../../setup/installation.js';
import { runProcess, type RunResult } from '../../support/process.js';
import { scratchDir } from '../../support/scratch.js';
import { recordBoth } from './simulated-run.js';

const [good, otherInput] = ['good', 'other-input'].map((name) =>
  join(packageRoot, 'test/fixtures/recordings', name),
) as [string, string];
const command = join(packageRoot, 'bin/hipx');

function hipx(...args: string[]): Promise<RunResult> {
  return runProcess(command, args, {
    env: { ROCM_PATH: '/nonexistent', HIPX_BUILD_DIR: join(scratchDir(), 'none') },
  });
}

it('lists and compares the first recordings, without ROCm', async () => {
  expect((await hipx('show', good)).stdout).toContain(
    '  Arg 0 (float*): allocation #0, 512 bytes, 128 float values changed (first: idx 0: 3 -> 4)\n',
  );
  expect(await hipx('diff', good, good)).toMatchObject({ status: 0, stdout: 'Traces match exactly!\n' });
  const { status, stdout } = await hipx('diff', '--json', '--first', good, otherInput);
  const data = { type: 'float', count: 1, first: { index: 5, a: '8', b: '0.25' } };
  expect(JSON.parse(stdout)).toMatchObject({
    firstDivergence: { cause: 'copy' },
    differences: [{ number: 1, data }],
  });
  expect(status).toBe(1);
});

it.each([
  [[good, '/nonexistent'], 'there is no such file or folder'],
  [[good, join(good, 'solver.contents')], 'is not a hipx trace'],
  [[good], "missing required argument 'B'"],
  [['--atol', '-1', good, good], 'It must be a number, 0 or more'],
  [['--type', 'flaot', good, good], 'TYPE is one of half'],
])('ends with 2 in trouble: %#', async (args, message) => {
  expect(await hipx('diff', ...args)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message) as unknown,
  });
});

it("accepts what was left out only with --partial, and prints a kernel's name as text", async () => {
  const both = recordBoth((run) =>
    run.launch('evil\x1b[2J\n', [run.alloc(4)], undefined, { leftOut: 'not chosen' }),
  );
  expect((await hipx('diff', ...both)).status).toBe(2);
  expect(await hipx('diff', '--partial', ...both)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('(evil\\x1b[2J\\x0a)') as unknown,
  });
});
