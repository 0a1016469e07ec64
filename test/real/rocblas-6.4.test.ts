import { join } from 'node:path';
import { expect } from 'vitest';
import { LLAMA, onRelease, releaseWithin, tensileDir, testGemms, testWorkload } from './harness/index.js';

const release = releaseWithin(LLAMA);
const targets = ['gfx90a', 'gfx1100'] as const;

testGemms(release, targets, {
  'half with single sums': { gfx90a: ['bare', 'tool'], gfx1100: ['trace'] },
  double: { gfx90a: ['pmc', 'record'] },
  int8: { gfx90a: ['dump'], gfx1100: ['bare'] },
});

testWorkload({
  name: 'rocblas-bench',
  release,
  targets,
  kernels: [/^Cijk_/m],
  prepare: () => ({
    command: [
      ...onRelease(release, join(release.root, 'libexec/rocm/librocblas4-bench/rocblas-bench'), ['blas']),
      ...'--function gemm --precision f32_r -m 64 -n 48 -k 32 --iters 2 --cold_iters 1 --verify 1'.split(' '),
    ],
    env: { ROCBLAS_TENSILE_LIBPATH: tensileDir(release) },
    check({ stdout }) {
      const [names = [], values = []] = (/^transA,.*\n.*/m.exec(stdout)?.[0] ?? '')
        .split('\n')
        .map((line) => line.split(',').map((cell) => cell.trim()));
      const errors = values.filter((_, column) => names[column]?.startsWith('norm_error')).map(Number);
      expect(errors, stdout).not.toEqual([]);
      expect(Math.max(...errors), stdout).toBeLessThan(1e-6);
    },
  }),
});
