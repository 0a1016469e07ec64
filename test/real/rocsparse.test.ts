import { compileWith, expectErrorsWithin, LIBRARIES, releaseWithin, testWorkload } from './harness/index.js';

const release = releaseWithin(LIBRARIES);

testWorkload({
  name: 'rocSPARSE',
  release,
  targets: ['gfx90a', 'gfx942', 'gfx1100'],
  kernels: [/csrmv/, /csrmm/, /rocprim/],
  // Its barriers are in a loop over each row's own entries.
  faults: [/^divergent-barrier void rocsparse::csrmmnn_row_split_shared_kernel</],
  prepare: async () => ({
    command: [await compileWith('rocsparse', 'sparse.cpp', release)],
    check: (result) =>
      expectErrorsWithin(result, { 'times a vector': 4e-15, 'times a matrix': 2e-6, transposed: 0 }),
  }),
});
