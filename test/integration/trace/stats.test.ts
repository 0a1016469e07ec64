// What `hipx stats` explains, beyond its sums.
import { beforeAll, expect, it } from 'vitest';

import type { ChangeRow } from '../../../sdk/ts/tools/stats/comparison.js';
import type { GpuUse } from '../../../sdk/ts/tools/stats/gpu-use.js';
import { compileText, hipx, hipxOnGpu, succeeded } from '../../support/index.js';
import { traced, type Traced, wastefulProgram } from './programs.js';

type Rows = { name: string; count: number }[];
type Stats = Record<'kernels' | 'needlessWaits' | 'smallCopies' | 'pageableCopies', Rows> & {
  gpus: GpuUse[];
  changes: { kernels: ChangeRow[] };
};

const text = async (...args: string[]): Promise<string> => succeeded(await hipx(['stats', ...args])).stdout;
const stats = async (...args: string[]): Promise<Stats> => JSON.parse(await text('--json', ...args)) as Stats;
const counts = (rows: Rows): object => Object.fromEntries(rows.map(({ name, count }) => [name, count]));

let run: Traced;
beforeAll(async () => {
  run = await traced([await wastefulProgram(), '4']);
});

it('says how busy the GPU was, and what the host did in the longest gap', async () => {
  const work = [...run.trace.activity()].filter(({ onHost }) => !onHost).sort((a, b) => a.time - b.time);
  let [busyNs, reached] = [0, 0];
  for (const { time, duration } of work) {
    busyNs += Math.max(0, time + duration - Math.max(time, reached));
    reached = Math.max(reached, time + duration);
  }
  const { gpus } = await stats(run.folder);
  expect(gpus).toMatchObject([
    { device: 0, busyNs, spanNs: reached - (work[0]?.time ?? 0), isLowerBound: false },
  ]);

  const { startNs = 0, durationNs = 0, next, calls = [], outsideCallsNs = 0 } = gpus[0]?.idle[0] ?? {};
  expect(next).toMatchObject({ name: 'late(int*)', range: 'pause' });
  expect(startNs + durationNs).toBe(work.at(-1)?.time);
  const inCalls = [...run.trace.calls()]
    .filter(({ thread }) => thread === next?.thread)
    .map(({ time, duration }) => Math.min(time + duration, startNs + durationNs) - Math.max(time, startNs));
  expect(outsideCallsNs).toBe(inCalls.reduce((rest, overlap) => rest - Math.max(0, overlap), durationNs));
  expect(calls.map(({ name }) => name)).toContain('hipLaunchKernel');
  expect(await text(run.folder)).toMatch(
    /GPU 0 was busy for [\d.]+% .*\n .* idle at .* before late\(int\*\)\n .*within pause: .*outside traced calls/,
  );
});

it('points out needless waits, and small and pageable copies', async () => {
  const { needlessWaits, smallCopies, pageableCopies } = await stats(run.folder);
  expect(counts(needlessWaits)).toEqual({ hipDeviceSynchronize: 1, hipStreamSynchronize: 1 });
  expect([counts(smallCopies), counts(pageableCopies)]).toEqual([{ hipMemcpy: 25 }, { hipMemcpy: 1 }]);
  expect(await text(run.folder)).toMatch(
    /Worth a look\n +2 waits followed[^]*25 copies between[^]*1 copy of 64.0 KiB/,
  );
});

it('calls no wait needless in a trace that could not show what was submitted', async () => {
  const { folder } = await traced([await wastefulProgram(), '4'], ['-e', 'hip*Synchronize']);
  expect((await stats(folder)).needlessWaits).toEqual([]);
});

it.each([
  ['range', { loop: 4, pause: 1, '(no range)': 1 }],
  ['library-call', { '(no library call)': 6 }],
  [
    'shape',
    {
      'grid=1x1x1 block=64x1x1 steady(int*)': 3,
      'grid=2x1x1 block=64x1x1 steady(int*)': 2,
      'grid=1x1x1 block=64x1x1 late(int*)': 1,
    },
  ],
])('sums up kernels by %s', async (by, expected) => {
  expect(counts((await stats(run.folder, '--by', by)).kernels)).toEqual(expected);
});

it('compares two traces, with the greatest change first', async () => {
  const { folder } = await traced([await wastefulProgram(), '600']);
  const { kernels } = (await stats(run.folder, folder)).changes;
  const steady = kernels.find(({ name }) => name === 'steady(int*)');
  expect(steady).toMatchObject({
    a: { count: 5 },
    b: { count: 601 },
    changeNs: (steady?.b.totalNs ?? 0) - (steady?.a.totalNs ?? 0),
  });
  const sizes = kernels.map(({ changeNs }) => Math.abs(changeNs));
  expect(sizes).toEqual(sizes.toSorted((a, b) => b - a));
  expect(await text(run.folder, folder)).toMatch(
    /^In A the GPUs were busy[^]*\nKernels\n[^]* 5 +601 +[\d.]+× +steady/,
  );
});

it('a long run of registrations is one line, unless calls are asked for', async () => {
  const kernels = Array.from({ length: 40 }, (_, index) => `__global__ void k${index}() {}`).join('\n');
  const program = await compileText(
    'many.hip',
    `#include <hip/hip_runtime.h>\n${kernels}\nint main() { return hipSetDevice(0); }`,
  );
  const { folder } = await traced([program]);
  const printed = async (...flags: string[]): Promise<string[]> => [
    succeeded(await hipxOnGpu(['trace', ...flags], [program])).stderr,
    succeeded(await hipx(['show', folder, ...flags])).stdout,
  ];
  for (const lines of await printed()) {
    expect(lines.match(/__hipRegisterFunction\(/g)).toHaveLength(11);
    expect(lines).toMatch(/\.\.\. and __hipRegisterFunction ×29 .*\n.*hipSetDevice/);
  }
  for (const lines of await printed('-e', '@hip'))
    expect(lines.match(/__hipRegisterFunction\(/g)).toHaveLength(40);
});
