// Runs llama.cpp on the virtual GPU, which counts its wave instructions. They are the same on any machine.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setUpRelease } from '../../../scripts/lib/set-up.js';
import { LLAMA } from '../../../scripts/lib/software.js';
import { currentBuild } from '../../../sdk/ts/base/installation.js';
import { gpu, hipxOnGpu, run, scratchDir, succeeded } from '../../support/index.js';

const TIME_LIMIT_MS = 900_000;
const PROMPT = 'The quick brown fox jumps over the lazy dog';

/** For each kernel that ran, from what HIPX_VGPU_LOG prints. */
export const waveInstructionsIn = (log: string): number[] =>
  [...log.matchAll(/kernel ended after (\d+) wave instructions/g)].map(([, count]) => Number(count));

/** Generates 8 tokens with a tiny model of that type. The copies and fills of HIP and of hipx count too. */
export type Generate = (
  type: string,
  gfx: string,
  verb: readonly string[],
  env?: NodeJS.ProcessEnv,
) => Promise<{ executed: number; cwd: string }>;

export async function fetchLlama(): Promise<typeof import('../../real/harness/ggml.js')> {
  await LLAMA.fetch();
  await setUpRelease(LLAMA.release, currentBuild());
  // It looks for the software as it is loaded.
  return import('../../real/harness/ggml.js');
}

export async function setUpLlama(): Promise<Generate> {
  if (gpu.physical) throw new Error('only the virtual GPU counts every instruction');
  const { ggmlCommand, ggmlEnvironment, ggmlRelease } = await fetchLlama();
  const { tinyModel } = await import('../../real/harness/tiny-model.js');
  const models = scratchDir();
  const model = (type: string): string => join(models, `${type}.gguf`);
  writeFileSync(model('F32'), tinyModel());

  return async (type, gfx, verb, variables = {}) => {
    if (!existsSync(model(type))) {
      const [loader, ...quantize] = ggmlCommand('bin/llama-quantize', scratchDir(), 'cpu');
      succeeded(
        await run(loader, [...quantize, model('F32'), model(type), type, '1'], { env: ggmlEnvironment }),
      );
    }
    const cwd = scratchDir();
    const command = [...ggmlCommand('bin/llama-simple', cwd, 'gpu'), '-m', model(type), '-n', '8', PROMPT];
    const env = {
      ...ggmlEnvironment,
      HIPX_BUILD_DIR: ggmlRelease.build.dir,
      HIPX_VGPU_GFX: gfx,
      HIPX_VGPU_LOG: '1',
      ...variables,
    };
    const { stderr } = succeeded(await hipxOnGpu(verb, command, { cwd, env, timeout: TIME_LIMIT_MS }));
    return { executed: waveInstructionsIn(stderr).reduce((sum, count) => sum + count, 0), cwd };
  };
}
