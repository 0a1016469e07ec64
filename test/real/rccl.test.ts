import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  compileWith,
  expectErrorsWithin,
  hipx,
  hipxOnGpu,
  LIBRARIES,
  onBuild,
  RCCL_ENVIRONMENT,
  releaseWithin,
  scratchDir,
  succeeded,
  testWorkload,
} from './harness/index.js';

const release = releaseWithin(LIBRARIES);

testWorkload({
  name: "RCCL's all-reduce",
  release,
  targets: ['gfx90a', 'gfx942', 'gfx1100'],
  gpus: 2,
  kernels: [/ncclDevKernel/],
  // Its one kernel has more instructions than hipx rewrites.
  without: ['check', 'check-all'],
  prepare: async () => ({
    command: [await compileWith('rccl', 'all_reduce.cpp', release)],
    env: RCCL_ENVIRONMENT,
    check: (result) => expectErrorsWithin(result, { 'GPU 0': 0, 'GPU 1': 0 }),
  }),
});

it('two recordings of an all-reduce match in their outputs', async () => {
  const program = await compileWith('rccl', 'all_reduce.cpp', release);
  const options = { ...onBuild(release.build, RCCL_ENVIRONMENT), vgpu: 2 };
  const record = async (): Promise<string> => {
    const folder = join(scratchDir(), 'recording');
    const result = await hipxOnGpu(['record', '-o', folder], [program], options);
    expectErrorsWithin(succeeded(result), { 'GPU 0': 0, 'GPU 1': 0 });
    return folder;
  };
  const { status, stdout } = await hipx(['diff', '--outputs-only', await record(), await record()]);
  expect([status, stdout.split('\n')[0]], stdout).toEqual([0, 'Outputs match.']);
});
