import { join } from 'node:path';

import { expect, it } from 'vitest';

import { openTrace } from '../../../sdk/ts/core.js';
import { compile, packageRoot, run, type RunResult, succeeded } from '../../support/index.js';
import { deviceProgram, newFolder } from './programs.js';

const CLEAN = { status: 0, stderr: '' };

async function runCase(args: readonly string[], folder?: string): Promise<RunResult> {
  return run(await deviceProgram(), args, { vgpu: 1, env: { TRACE_DIR: folder } });
}

it('delivers exactly the work between each start and stop, however late it ends', async () => {
  expect(await runCase(['restart', '30'])).toMatchObject(CLEAN);
});

it('gives up at its time limit with a count, and keeps late records from the next start', async () => {
  expect(await runCase(['stuck'])).toMatchObject(CLEAN);
});

it('calls back for the chosen functions, starting late inside a range, and writes a file for each start', async () => {
  const folder = newFolder();
  const { stdout, stderr } = succeeded(await runCase(['callbacks'], folder));
  expect(stdout.split('\n')).toEqual([
    'enter hipSetDevice',
    'exit hipSetDevice 101',
    'enter hipLaunchKernel',
    'block 2',
    'exit hipLaunchKernel 0',
    'add(int*, int) in early',
    'written 3',
    '',
  ]);
  expect(stderr).toMatch(/^hipx: .*device\.hip:\d+: no function matches "hipNoSuchThing".*\n$/);
  const trace = openTrace(folder);
  expect([...trace].map(({ name }) => name).sort()).toEqual([
    'add(int*, int)',
    'hipDeviceSynchronize',
    'hipLaunchKernel',
    'hipSetDevice',
  ]);
  expect(trace).toMatchObject({ complete: true, processes: { length: 2 } });
});

it('starts and stops while other threads are inside calls', async () => {
  const folder = newFolder();
  expect(await runCase(['churn', '20'], folder)).toMatchObject(CLEAN);
  const trace = openTrace(folder);
  expect([...trace.calls()].length).toBeGreaterThan(0);
  expect(trace).toMatchObject({ problems: [], processes: { length: 20 } });
});

it('runs the example profiler', async () => {
  const program = await compile(join(packageRoot, 'examples/profiler/main.hip'), { link: ['hipx', 'hip'] });
  const { stdout } = succeeded(await run(program, [], { vgpu: 1 }));
  const rows = stdout.trim().split('\n').slice(1);
  expect(rows.map((row) => row.split(/ +/).slice(0, 3))).toEqual([
    ['step::backward', '2', '0'],
    ['step::forward', '4', '0'],
    ['step::load', '0', '8192'],
  ]);
});
