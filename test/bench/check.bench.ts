// What `hipx check` costs, in executed wave instructions.
import { benchProgram, compile, hipxOnGpu, type Row, succeeded } from './harness/index.js';
import { setUpLlama, waveInstructionsIn } from './harness/llama.js';

const unit = 'instructions';
const CHECKS: [flags: string[], aim?: number][] = [[[], 4], [['--races'], 12], [['--uninitialized']]];

async function withAllocations(count: number): Promise<{ instructions: number; microseconds: number }> {
  const program = await compile(benchProgram('many_allocations.hip'));
  const options = { env: { HIPX_VGPU_LOG: '1' }, timeout: 900_000 };
  const { stdout, stderr } = succeeded(await hipxOnGpu(['check'], [program, String(count)], options));
  return {
    instructions: waveInstructionsIn(stderr.slice(stderr.indexOf('measured'))).at(0) ?? NaN,
    microseconds: Number(stdout),
  };
}

export default async function check(): Promise<Row[]> {
  const generate = await setUpLlama();
  const rows: Row[] = [];
  for (const type of ['F16', 'Q4_K_M']) {
    for (const gfx of ['gfx90a', 'gfx1100']) {
      const peer = {
        name: 'unchecked',
        value: (await generate(type, gfx, ['trace', '-o', 'trace'])).executed,
      };
      for (const [flags, ratioAtMost] of CHECKS) {
        const { executed: ours } = await generate(type, gfx, ['check', '--error-exitcode', '0', ...flags]);
        const figure = `llama.cpp in ${type} on ${gfx}, ${['check', ...flags].join(' ')}`;
        rows.push({ figure, unit, ours, peer, ...(ratioAtMost && { aim: { ratioAtMost } }) });
      }
    }
  }
  const [few, many] = [await withAllocations(10), await withAllocations(100_000)];
  const [name, aim] = ['with 10', { ratioAtMost: 2 }];
  return [
    ...rows,
    {
      figure: 'A kernel, with 100,000 live allocations',
      unit,
      ours: many.instructions,
      peer: { name, value: few.instructions },
      aim,
    },
    {
      figure: "A launch's call, with as many",
      unit: 'µs',
      ours: many.microseconds,
      peer: { name, value: few.microseconds },
      aim,
    },
  ];
}
