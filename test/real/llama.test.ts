import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect } from 'vitest';
import {
  ggmlCommand,
  ggmlRelease as release,
  run,
  type RunResult,
  scratchDir,
  succeeded,
  ggmlEnvironment as env,
  testWorkload,
  type Workload,
} from './harness/index.js';
import { tinyModel, VOCABULARY_SIZE } from './harness/tiny-model.js';

const targets = ['gfx90a', 'gfx1100'] as const;
const models = scratchDir();
const model = (type: string): string => join(models, `${type}.gguf`);

const PROMPT = 'The quick brown fox jumps over the lazy dog';
const PROMPT_TOKENS = 45;

/** The mean squared error of the logits, over their mean square. Each side rounds activations in its own way. */
const TOLERANCES = { F32: 1e-5, F16: 1e-5, Q8_0: 2e-3, Q4_K_M: 2e-3 };

const SHORT: Record<string, Workload['short']> = {
  'Q4_K_M on': { gfx90a: ['bare', 'tool', 'pmc', 'check-all'], gfx1100: ['dump'] },
  'F16 off': { gfx1100: ['tool'] },
};

async function runOnCpu(program: string, args: string[], dir = scratchDir()): Promise<RunResult> {
  const [loader, ...command] = ggmlCommand(program, dir, 'cpu');
  return succeeded(await run(loader, [...command, ...args], { cwd: dir, env }));
}

beforeAll(async () => {
  writeFileSync(model('F32'), tinyModel());
  for (const type of Object.keys(TOLERANCES).slice(1)) {
    await runOnCpu('bin/llama-quantize', [model('F32'), model(type), type, '1']);
  }
});

function readLogits(dir: string, type: string): number[] {
  const logits = new Float32Array(
    Uint8Array.from(readFileSync(join(dir, `data/llamacpp-${type}.bin`))).buffer,
  );
  expect(logits).toHaveLength(VOCABULARY_SIZE);
  expect(readFileSync(join(dir, `data/llamacpp-${type}-tokens.bin`))).toHaveLength(4 * PROMPT_TOKENS);
  return [...logits];
}

const sumOfSquares = (values: number[]): number => values.reduce((sum, value) => sum + value * value, 0);

for (const [type, tolerance] of Object.entries(TOLERANCES)) {
  for (const flashAttention of ['on', 'off']) {
    // The last token is a batch of its own, so the kernels for many tokens and those for one both run.
    const args = [
      ...['--model', model(type), '--prompt', PROMPT, '--ubatch-size', String(PROMPT_TOKENS - 1)],
      ...['--flash-attn', flashAttention, '--threads', '1', '--fit', 'off', '--no-warmup', '--save-logits'],
    ];
    testWorkload({
      name: `llama.cpp's logits in ${type} with flash attention ${flashAttention}`,
      release,
      targets,
      kernels: [
        type.startsWith('Q') ? /mul_mat_q/ : /^Cijk_/m,
        /mul_mat_vec/,
        flashAttention === 'on' ? /flash_attn/ : /soft_max/,
      ],
      bits: (_, dir) => readLogits(dir, type).join(' '),
      short: SHORT[`${type} ${flashAttention}`],
      async prepare(_, dir) {
        const cpuDir = scratchDir();
        await runOnCpu('bin/llama-debug', args, cpuDir);
        const expected = readLogits(cpuDir, type);
        return {
          command: [...ggmlCommand('bin/llama-debug', dir, 'gpu'), ...args, '--gpu-layers', '99'],
          env,
          check() {
            const errors = readLogits(dir, type).map((logit, token) => logit - (expected[token] ?? NaN));
            expect(sumOfSquares(errors) / sumOfSquares(expected)).toBeLessThan(tolerance);
          },
        };
      },
    });
  }
}

// Once its work repeats, llama.cpp launches each token's kernels as a graph.
testWorkload({
  name: "llama.cpp's generated text",
  release,
  targets,
  kernels: [/^Cijk_/m, /mul_mat_vec/],
  bits: ({ stdout }) => stdout,
  short: { gfx90a: ['tool', 'trace'] },
  async prepare(_, dir) {
    const args = ['-m', model('F16'), '-n', '8', PROMPT];
    const expected = await runOnCpu('bin/llama-simple', args);
    return {
      command: [...ggmlCommand('bin/llama-simple', dir, 'gpu'), ...args],
      env,
      check({ stdout, stderr }) {
        expect(stderr).toContain('decoded 8 tokens');
        expect(stdout).toBe(expected.stdout);
      },
    };
  },
});
