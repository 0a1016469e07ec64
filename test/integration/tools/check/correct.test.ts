// Correct code gives the same results under `hipx check`, and no finding.
import { expect, it } from 'vitest';

import { gpu, run, skipBefore, succeeded } from '../../../support/index.js';
import { app } from '../../gpu/instrument/support.js';
import { featuresProgram } from '../../vgpu/driver/cases.js';
import { casesProgram, check, EVERYTHING } from './support.js';

async function expectClean(
  command: readonly [string, ...string[]],
  flags = ['--uninitialized', '--races'],
  vgpu = 1,
): Promise<void> {
  const [program, ...args] = command;
  const { stdout } = succeeded(await run(program, args, { vgpu }));
  const result = await check(flags, command, { vgpu });
  expect(result).toMatchObject({ status: 0, stdout, findings: [], unchecked: [] });
  expect(result.stderr).toMatch(/^hipx: checked [1-9]\d* launch(es)? of \d+ kernels?: no findings\n$/);
}

it('variables, constants, widened loads, padding in structs, early returns, and a free that waits', async () => {
  await expectClean([await casesProgram(), 'correct', 'free-while-running'], EVERYTHING);
});

it('what a graph has filled or copied, and a value that a stream has written', async () => {
  await expectClean([await casesProgram(), 'stream-writes'], EVERYTHING);
});

it('memory that is used again once the budget is spent, or after a reset', async () => {
  await expectClean([await casesProgram(), 'churn', 'reset'], ['--budget', '2M', ...EVERYTHING]);
});

it('calls through pointers, flat accesses, buffers that rely on their range check, and two GPUs', async () => {
  const cases = [
    'variable',
    'indirect',
    'indexed',
    'spaces',
    'graph',
    'threads',
    'hiprtc',
    ...(gpu.physical ? [] : ['next-gpu']),
    'mixed',
  ];
  await expectClean([await app(), ...cases], [], 2);
});

it.for([
  'printf',
  'malloc',
  'managed-memory',
  'registered-memory',
  'stream-ordered-allocation',
  'virtual-memory',
  'cooperative-launch',
  'concurrent-streams',
  'graph',
])('%s', async (name, context) => {
  if (name === 'virtual-memory') skipBefore(context, '6.1', 'it does not map virtual memory through ROCr');
  await expectClean([await featuresProgram(), name]);
});
