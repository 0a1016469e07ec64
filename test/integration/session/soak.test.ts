// Seeded mixes of threads, forks, graphs, signals and passing hooks, after which every count must be exact.
// HIPX_TEST_SOAK=FIRST-LAST runs those seeds, each ten times as long.
import { describe, expect, it } from 'vitest';

import { openTrace } from '../../../sdk/ts/formats/trace/trace.js';
import { compile, hipxOnGpu, scratchDir, scratchFile, succeeded } from '../../support/index.js';

const request = process.env.HIPX_TEST_SOAK;
const [first = 1, last = first] = request?.split('-').map(Number) ?? [];
const seeds = Array.from({ length: last - first + 1 }, (_, index) => first + index);
const steps = request ? 400 : 40;
const timeout = request ? 900_000 : 150_000;

type Totals = Record<'calls' | 'kernels' | 'copies' | 'fills' | 'allocations', number>;

const TOOL = `
  import { observe, onActivity, onAlloc, onCopy, onEnter, onExit, onFill, onFinish, onLaunch } from 'hipx';
  const seen: Record<string, number> = {};
  const count = (what: string) => () => void (seen[what] = (seen[what] ?? 0) + 1);
  onEnter('hipGetErrorName', count('entered'));
  onExit('hipGetErrorName', count('exited'));
  observe('hipGetErrorName', count('observed'));
  onLaunch(count('launched'));
  onCopy(count('copied'));
  onFill(count('filled'));
  onAlloc(count('allocated'));
  onActivity(({ kind, name }) => void (name.startsWith('__amd') || count(kind)()));

  const passing = [
    () => onExit('hipStream*', () => {}),
    () => observe('hipGraph*', () => {}),
    () => onLaunch((launch) => void (launch.inGraph || launch.after(() => {}))),
    () => onActivity(() => {}),
  ];
  let turn = 0;
  let hook = passing[0]();
  onExit('hipStreamSynchronize', () => {
    hook.remove();
    hook = passing[++turn % passing.length]();
  });
  onFinish(() => console.log(JSON.stringify(seen)));
`;

/** Gives the lines of JSON that the program and the tool printed. */
async function soak(args: readonly string[], seed: number): Promise<[Totals, unknown]> {
  const program = await compile('session/soak.hip', { link: ['hipx', 'hip'], optimize: 1 });
  const result = succeeded(await hipxOnGpu(args, [program, `${seed}`, `${steps}`], { timeout }));
  expect(result.stderr).toBe('');
  const lines = result.stdout.trimEnd().split('\n');
  return lines.map((line): unknown => JSON.parse(line)) as [Totals, unknown];
}

describe.each(seeds)('seed %i', { timeout: 2 * timeout }, (seed) => {
  it('a TypeScript tool sees everything once', async () => {
    const [made, seen] = await soak(['run', scratchFile('tool.ts', TOOL)], seed);
    expect(seen).toEqual({
      entered: made.calls,
      exited: made.calls,
      observed: made.calls,
      allocated: made.allocations,
      launched: made.kernels,
      copied: made.copies,
      filled: made.fills,
      kernel: made.kernels,
      copy: made.copies,
      fill: made.fills,
    });
  });

  it('a trace holds everything once, each kernel with its call', async () => {
    const dir = scratchDir();
    const [made] = await soak(['trace', '-o', dir, '-e', '@hip,@gpu,@memory'], seed);
    const trace = openTrace(dir);
    const events = [...trace];
    const kernels = events.filter(({ name }) => name.includes('increment'));
    const count = (wanted: string): number => events.filter(({ kind }) => kind === wanted).length;
    expect({
      calls: events.filter(({ name }) => name === 'hipGetErrorName').length,
      kernels: kernels.length,
      copies: count('copy'),
      fills: count('fill'),
      allocations: count('alloc'),
    }).toEqual(made);

    const launches = events.filter(({ name }) => name === 'hipLaunchKernel' || name === 'hipGraphLaunch');
    const origins = (list: typeof events): Set<string> =>
      new Set(list.map(({ pid, thread, callId }) => `${pid} ${thread} ${callId}`));
    expect(origins(kernels)).toEqual(origins(launches));
    expect(trace.problems).toEqual([]);
  });
});
