import { beforeAll, expect, it } from 'vitest';

import { storedForm } from '../../../../sdk/ts/formats/recording/open-recording.js';
import { openRecording } from '../../../../sdk/ts/tools.js';
import { bytesIn, compile, succeeded } from '../../../support/index.js';
import { diff, MATCH, record, recorded, show } from './recordings.js';

let program: string;
let plain: string;

beforeAll(async () => {
  program = await compile('tools/replay/app.hip');
  plain = await recorded([program]);
});

it('keeps just the bytes that a kernel read and wrote', () => {
  const launch = openRecording(plain).operations.find((each) => each.kind === 'launch');
  const [data, weights] = launch?.args.map(({ pointees }) => pointees[0]) ?? [];
  expect(weights?.touched()).toEqual({
    read: Array.from({ length: 64 }, (_, thread) => ({ start: 8 * thread, end: 8 * thread + 4 })),
    written: [],
  });
  expect(data?.touched()?.written).toEqual([{ start: 0, end: 256 }]);
  expect([...(data?.after.read(Float32Array, 3) ?? [])]).toEqual([1, 3, 5]);
});

it("keeps each kernel's name, and their code object once", () => {
  const { kernels = [] } = storedForm(plain);
  expect(kernels.map(({ mangledName }) => mangledName)).toContain('_Z5countPii');
  expect(kernels).toHaveLength(9);
  expect(new Set(kernels.map(({ code }) => JSON.stringify(code))).size).toBe(1);
  expect(bytesIn(plain)).toBeLessThan(200_000);
});

it('shows variables by name, and matches a second run', async () => {
  expect(await show(plain)).toMatch(/total.*5 -> 6/);
  expect(await diff(plain, await recorded([program]))).toMatchObject(MATCH);
});

it.each([
  ['1', 'no kernel for data that none read', []],
  ['2', 'the kernel that follows pointers to a changed value', ['Kernel #2 (sumList)']],
  ['3', 'the kernels that read a changed variable', ['Kernel #3 (count)', 'Kernel #4 (count)']],
])('names, with change %s, %s', async (CHANGE, _, kernels) => {
  const { status, stdout } = await diff('--json', plain, await recorded([program], { env: { CHANGE } }));
  const { differences } = JSON.parse(stdout) as {
    differences: { kind: string; number: number; name?: string }[];
  };
  const named = differences
    .filter(({ name }) => name)
    .map(({ number, name }) => `Kernel #${number} (${name})`);
  expect(named.slice(0, Math.max(1, kernels.length))).toEqual(kernels);
  expect(status).toBe(1);
});

it('costs neither memory nor disk for the size of a pool, or for the number of launches', async () => {
  const { stdout, stderr, directory } = await record([
    await compile('tools/record/pool.hip'),
    '2048',
    '300',
    '0',
  ]);
  expect(stderr).toMatch(/^hipx: recorded 301 launches.*\n$/);
  expect(Number(stdout), 'MiB that the program grew by').toBeLessThan(8);
  expect(bytesIn(directory)).toBeLessThan(500_000);
});

it('notes all of a kernel that touches more than the first part of the log holds', async () => {
  const directory = await recorded([await compile('tools/record/pool.hip'), '24', '1', 'spread']);
  const launch = openRecording(directory).operations.findLast((each) => each.kind === 'launch');
  const { written = [] } = launch?.args[0]?.pointees[0]?.touched() ?? {};
  expect(written).toEqual(
    Array.from({ length: 24 << 10 }, (_, page) => ({ start: page << 10, end: (page << 10) + 4 })),
  );
});

it('says that it lacks what a kernel wrote beyond an allocation', async () => {
  const result = await record([program, 'odd'], { flags: ['--wait', '0.2'] });
  expect(succeeded(result).stderr).toContain('1 operation: a kernel wrote beyond the end of an allocation');
  expect((await diff(result.directory, result.directory)).status).toBe(2);
});

it('compares with a recording of the original code', async () => {
  const solver = await compile('tools/record/solver.hip');
  const original = await recorded([solver], { flags: ['--original-code'] });
  const launch = openRecording(original).operations.find((each) => each.kind === 'launch');
  expect(launch?.untracked).toBe('--original-code was given');
  expect(await diff(original, await recorded([solver, 'garbage']))).toMatchObject(MATCH);
});
