import { join } from 'node:path';
import { releaseDir } from '../../scripts/lib/releases.js';
import {
  expectErrorsWithin,
  findRelease,
  onRelease,
  realProgram,
  testWorkload,
  TRITON,
} from './harness/index.js';

const release = findRelease(TRITON.release);
const environment = releaseDir(TRITON.name);

/** Results are rounded to half precision, which has 11 bits. */
const TOLERANCE = 1e-3;
const results = ['launched', 'in a graph'].flatMap((how) =>
  ['matrix product', 'layer norm', 'flash attention'].map((name) => [`${name}, ${how}`, TOLERANCE] as const),
);

testWorkload({
  name: 'Triton',
  release,
  targets: ['gfx90a', 'gfx942', 'gfx1100'],
  kernels: [/^matrix_product$/m, /^layer_norm$/m, /^flash_attention$/m],
  short: { gfx90a: ['bare'], gfx942: ['bare', 'tool', 'trace', 'pmc', 'dump'], gfx1100: ['bare'] },
  prepare: () => ({
    command: [...onRelease(release, join(environment, 'bin/python')), '-B', realProgram('run_triton.py')],
    env: {
      TRITON_LIBHIP_PATH: join(release.libDir, 'libamdhip64.so'),
      TRITON_CACHE_DIR: join(environment, 'kernel-cache'),
      OPENBLAS_NUM_THREADS: '1',
    },
    check: (result) => expectErrorsWithin(result, Object.fromEntries(results)),
  }),
});
