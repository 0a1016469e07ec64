// What instrumentation costs llama.cpp. Wave instructions are counted by the virtual GPU, and are the same on any machine.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setUpRelease } from '../../scripts/lib/set-up.js';
import { LLAMA } from '../../scripts/lib/software.js';
import { currentBuild } from '../../sdk/ts/base/installation.js';
import { median } from '../scan/rewrite.js';
import { benchProgram, gpu, hipxOnGpu, type Row, run, scratchDir, succeeded } from './harness/index.js';
import type { Cost } from './programs/instrument-tool.js';

const TIME_LIMIT_MS = 900_000;

export default async function instrument(): Promise<Row[]> {
  if (gpu.physical) throw new Error('only the virtual GPU counts every instruction');
  await LLAMA.fetch();
  await setUpRelease(LLAMA.release, currentBuild());
  // These look for the software as they are loaded.
  const { ggmlCommand, ggmlEnvironment, ggmlRelease } = await import('../real/harness/ggml.js');
  const { tinyModel } = await import('../real/harness/tiny-model.js');
  const models = scratchDir();
  writeFileSync(join(models, 'F32.gguf'), tinyModel());

  async function generate(
    type: string,
    verb: readonly string[],
    gfx: string,
    accesses = '',
  ): Promise<{ executed: number; cwd: string }> {
    const cwd = scratchDir();
    const command = [
      ...ggmlCommand('bin/llama-simple', cwd, 'gpu'),
      '-m',
      join(models, `${type}.gguf`),
      '-n',
      '8',
      'The quick brown fox jumps over the lazy dog',
    ];
    const env = {
      ...ggmlEnvironment,
      HIPX_BUILD_DIR: ggmlRelease.build.dir,
      HIPX_VGPU_GFX: gfx,
      HIPX_VGPU_LOG: '1',
      ACCESSES: accesses,
    };
    const { stderr } = succeeded(await hipxOnGpu(verb, command, { cwd, env, timeout: TIME_LIMIT_MS }));
    const counts = [...stderr.matchAll(/kernel ended after (\d+) wave instructions/g)];
    return { executed: counts.reduce((sum, [, count]) => sum + Number(count), 0), cwd };
  }

  const rows: Row[] = [];
  const tool = ['run', benchProgram('instrument-tool.ts')];
  const costIn = (cwd: string): Cost => JSON.parse(readFileSync(join(cwd, 'cost.json'), 'utf8')) as Cost;
  for (const type of ['F16', 'Q4_K_M']) {
    const [loader, ...quantize] = ggmlCommand('bin/llama-quantize', scratchDir(), 'cpu');
    succeeded(
      await run(loader, [...quantize, 'F32.gguf', `${type}.gguf`, type, '1'], {
        cwd: models,
        env: ggmlEnvironment,
      }),
    );
    for (const gfx of ['gfx90a', 'gfx1100']) {
      const what = `llama.cpp in ${type} on ${gfx}`;
      const blocks = await generate(type, tool, gfx);
      const accesses = await generate(type, tool, gfx, '1');
      // The copies and fills of HIP and of hipx count against the instrumented run.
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
