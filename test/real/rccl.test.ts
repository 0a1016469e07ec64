import {
  compileWith,
  expectErrorsWithin,
  LIBRARIES,
  RCCL_ENVIRONMENT,
  releaseWithin,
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
