// What instrumentation costs llama.cpp.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { benchProgram, median, type Row } from './harness/index.js';
import { setUpLlama } from './harness/llama.js';
import type { Cost } from './programs/instrument-tool.js';

export default async function instrument(): Promise<Row[]> {
  const generate = await setUpLlama();
  const rows: Row[] = [];
  const tool = ['run', benchProgram('instrument-tool.ts')];
  const costIn = (cwd: string): Cost => JSON.parse(readFileSync(join(cwd, 'cost.json'), 'utf8')) as Cost;
  for (const type of ['F16', 'Q4_K_M']) {
    for (const gfx of ['gfx90a', 'gfx1100']) {
      const what = `llama.cpp in ${type} on ${gfx}`;
      const blocks = await generate(type, gfx, tool);
      const accesses = await generate(type, gfx, tool, { ACCESSES: '1' });
      const peer = { name: 'the original kernels', value: costIn(blocks.cwd).instructions };
      const unit = 'instructions';
      rows.push(
        { figure: `${what}, block counts`, unit, ours: blocks.executed, peer, aim: { ratioAtMost: 1.5 } },
        { figure: `${what}, and a small probe on every access`, unit, ours: accesses.executed, peer },
        {
          figure: `${what}, median time to instrument a kernel with both`,
          unit: 'ms',
          ours: median(costIn(accesses.cwd).milliseconds),
          aim: { atMost: 20 },
        },
      );
    }
  }
  return rows;
}
