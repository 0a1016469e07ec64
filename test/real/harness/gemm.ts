// rocBLAS's matrix products, for each release of it.
import type { Release } from '../../support/index.js';
import { compileWith, expectErrorsWithin, printedBits, tensileDir } from './programs.js';
import type { Target } from './ways.js';
import { testWorkload, type Workload } from './workload.js';

/** A few roundings of each type, as a share of the largest result. */
const TOLERANCES = {
  half: 1e-2,
  'half with single sums': 1e-3,
  bfloat16: 8e-3,
  single: 2e-6,
  double: 4e-15,
  int8: 0,
};
const PROBLEMS = ['whole tiles', 'A transposed', 'strided batch', 'batch of pointers'];

export function testGemms(
  release: Release,
  targets: readonly Target[],
  short: Partial<Record<keyof typeof TOLERANCES, Workload['short']>> = {},
): void {
  for (const [type, tolerance] of Object.entries(TOLERANCES)) {
    testWorkload({
      name: `GEMM in ${type}`,
      release,
      targets,
      kernels: [/^Cijk_/m],
      bits: printedBits,
      short: short[type as keyof typeof TOLERANCES],
      prepare: async () => ({
        command: [await compileWith('rocblas', 'gemm.cpp', release), type],
        env: { ROCBLAS_TENSILE_LIBPATH: tensileDir(release) },
        check: (result) =>
          expectErrorsWithin(result, Object.fromEntries(PROBLEMS.map((name) => [name, tolerance]))),
      }),
    });
  }
}
