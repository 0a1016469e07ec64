import { join } from 'node:path';

import { expect, it } from 'vitest';

import {
  compile,
  demoSource,
  hipxOnGpu,
  packageRoot,
  type RunResult,
  succeeded,
} from '../../../support/index.js';

async function runDemo(example: string, env: NodeJS.ProcessEnv = {}): Promise<RunResult> {
  const demo = await compile(demoSource);
  return succeeded(await hipxOnGpu(['run', join(packageRoot, 'examples', example)], [demo], { env }));
}

it("the opcode histogram counts the demo's eight waves", async () => {
  const { stdout, stderr } = await runDemo('opcodes.ts');
  expect(stdout).toContain('scaled: 2 4 6 8 10 12 14 16');
  expect(stderr).toMatch(/^ +8 {2}v_mul_f32$/m);
  expect(stderr).toMatch(/^ +8 {2}s_endpgm$/m);
});

it("the memory trace has each block's store", async () => {
  const { stderr } = await runDemo('memory-trace.ts');
  const stores = [...stderr.matchAll(/^scale \+\d+ block (\d),0,0 thread 0,0,0 store 4 at (\w+)$/gm)];
  expect(stores).toHaveLength(8);
  expect(
    new Set(stores.map(([, block = '', address = '']) => BigInt(address) - 4n * BigInt(block))).size,
  ).toBe(1);
});

it('the fault injector flips one bit of one result', async () => {
  const { stdout, stderr } = await runDemo('flip-bit.ts', { NTH: '3' });
  const [, right, block] =
    /^(\d+) became -\1 in thread 0 of block (\d), after `v_mul_f32.*` in scale\n$/.exec(stderr) ?? [];
  expect(Number(right)).toBe(2 * (Number(block) + 1));
  expect(stdout).toContain('scaled: 2 4 6 8 10 12 14 16'.replace(` ${right}`, ` -${right}`));
});
