import { readFileSync } from 'node:fs';

import { describe, expect, it } from 'vitest';

import type { Trace } from '../../../sdk/ts/core.js';
import type { GpuUse } from '../../../sdk/ts/tools/stats/gpu-use.js';
import { hipx, hipxOnGpu, scratchFile, succeeded } from '../../support/index.js';
import { pausingProgram, traced } from './programs.js';

function stepsIn(trace: Trace): Record<string, unknown[]> {
  const events = [...trace];
  return {
    launches: events.flatMap((event) => (event.kind === 'call' && event.kernel?.args[0]?.value) || []),
    kernels: events.flatMap((event) => (event.kind === 'kernel' && event.args?.[0]?.value) || []),
    allocations: events.flatMap((event) => (event.kind === 'alloc' ? Number(event.size) - 1 : [])),
  };
}

async function gpuUseIn(folder: string): Promise<GpuUse | undefined> {
  return (JSON.parse(succeeded(await hipx(['stats', '--json', folder])).stdout) as { gpus: GpuUse[] })
    .gpus[0];
}

const ofAllKinds = (steps: number[]): object => ({ launches: steps, kernels: steps, allocations: steps });

it("honours ROCTx's pauses, keeps ranges whole, and shows the names of threads", async () => {
  const { trace, folder } = await traced([await pausingProgram(), 'regions']);
  expect(stepsIn(trace)).toEqual(ofAllKinds([1, 3, 4, 5, 7]));
  expect([...trace].filter(({ kind }) => kind === 'range')).toMatchObject([
    { name: 'outer', unfinished: false },
  ]);
  expect(trace.complete).toBe(true);

  const shown = succeeded(await hipx(['show', folder])).stdout;
  expect(shown).toMatch(/\[\d+ "chief"\] #\d+ hipLaunchKernel\(kernel=step\(int 7\)/);
  expect(shown).toMatch(/\[\d+ "help\\"er\\x1b"\] #\d+ kernel step/);
  expect(succeeded(await hipx(['stats', folder])).stdout).toContain('Tracing was paused at times');
  // Of the four gaps between five kernels, one has the pause of all threads in it.
  const use = await gpuUseIn(folder);
  expect(use?.pausedNs).toBeGreaterThan(0);
  expect(use?.idle.length).toBeLessThan(4);
  succeeded(await hipx(['export', folder, '-f', 'chrome', '-o', `${folder}.json`]));
  expect(readFileSync(`${folder}.json`, 'utf8')).toMatch(/"thread_name".*chief/);
});

it('with --selected-regions begins paused, in lines too', async () => {
  const { stderr } = succeeded(
    await hipxOnGpu(['trace', '--selected-regions'], [await pausingProgram(), 'regions']),
  );
  expect([...stderr.matchAll(/kernel=step\(int (\d)/g)].map(([, step]) => Number(step))).toEqual([
    3, 4, 5, 7,
  ]);
  expect(stderr).toMatch(/^\[thread \d+ "chief"\] hipLaunchKernel/m);
});

// These go by the clock, so each runs alone: the program must have started before its window ends.
describe('--delay and --duration', () => {
  const WINDOW = ['--delay', '1.5', '--duration', '1'];

  /** The program's own clock starts later than hipx's, by as long as it takes to load. */
  function expectWithinWindow(ticks: readonly unknown[] = []): void {
    const passed = ticks.map(Number).filter((tick) => tick >= 0);
    expect(passed.length).toBeGreaterThan(0);
    expect(Math.max(...passed)).toBeLessThan(2900);
    expect(Math.max(...passed) - Math.min(...passed)).toBeLessThan(1400);
  }

  it('limit a trace', async () => {
    const { trace, folder } = await traced([await pausingProgram(), 'ticks'], WINDOW);
    expectWithinWindow(stepsIn(trace).launches);
    expect(trace.complete).toBe(true);
    expect(succeeded(await hipx(['stats', folder, folder])).stdout).toContain('Tracing was paused');
  });

  it('suspend hooks outside them', async () => {
    const tool = scratchFile(
      'tool.ts',
      `import { onLaunch } from 'hipx'; onLaunch(({ args }) => console.log(args[0]));`,
    );
    const { stdout } = succeeded(
      await hipxOnGpu(['run', tool, ...WINDOW], [await pausingProgram(), 'ticks']),
    );
    expectWithinWindow(stdout.trim().split('\n'));
    expect(stdout).toMatch(/^-1$/m);
  });
});

it('traces only within the periods of -P', async () => {
  const periods = ['-P', '1000:1:1', '400:300:0', '--collection-period-unit', 'msec'];
  const { trace, folder } = await traced([await pausingProgram(), 'ticks'], periods);
  const times = [...trace.calls()]
    .filter(({ name }) => name === 'hipLaunchKernel')
    .map(({ time }) => time / 1e6);

  // Within each cycle of 700 ms, there is a stretch of 400 ms with nothing in it.
  const phases = times
    .slice(1)
    .map((time) => time % 700)
    .sort((a, b) => a - b);
  const stretches = phases.map((phase, index) => (phases[index + 1] ?? (phases[0] ?? 0) + 700) - phase);
  expect(Math.max(...stretches)).toBeGreaterThan(350);
  expect(Math.max(...times) - Math.min(...times)).toBeGreaterThan(400);
  // Those stretches are pauses, and not idle time.
  expect((await gpuUseIn(folder))?.pausedNs).toBeGreaterThan(200e6);
});

it.for([
  ['-P', '1:0:1'],
  ['-P', '1:2'],
  ['-P', '1..:2:1'],
  ['--delay', '-1'],
  ['-P', '1:1:1', '--delay', '1'],
  ['--stacks', '--kernel-trace'],
])('refuses %s %s', async (flags) => {
  const { status, stderr } = await hipx(['trace', ...flags, '--', 'true']);
  expect(status).toBe(125);
  expect(stderr).toMatch(/It must be|cannot be used with|--stacks needs/);
});
