// rocBLAS's matrix products, for each release of it.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { hipxOnGpu, packageRoot, type Release, succeeded } from '../../support/index.js';
import { compileWith, expectErrorsWithin, onBuild, printedBits, tensileDir } from './programs.js';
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

function testFirstNan(release: Release, target: Target): void {
  it(`first-nan.ts finds a NaN in an hgemm on ${target}, and says what it cannot look at`, async () => {
    const [program, example] = [
      await compileWith('rocblas', 'gemm.cpp', release),
      join(packageRoot, 'examples/first-nan.ts'),
    ];
    const env = { HIPX_VGPU_GFX: target, ROCBLAS_TENSILE_LIBPATH: tensileDir(release) };
    const messages = async (type: string): Promise<string> =>
      succeeded(await hipxOnGpu(['run', example], [program, type], onBuild(release.build, env))).stderr;
    expect(await messages('NaN')).toMatch(
      /^first NaN: launch 0 of Cijk_Ailk_Bljk_HB_\w+, args\[\d\]\[323\]\n$/,
    );
    // The last of these products is given lists of pointers.
    expect(await messages('half')).toMatch(
      /^no NaN was made .*\nnot looked at: args\[\d\] of Cijk_\w+_HB_GB_\w+: the type .*\n$/,
    );
  });
}

export function testGemms(
  release: Release,
  targets: readonly Target[],
  short: Partial<Record<keyof typeof TOLERANCES, Workload['short']>> = {},
): void {
  for (const target of targets) testFirstNan(release, target);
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
