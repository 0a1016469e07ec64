import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { releaseDir } from '../../scripts/lib/releases.js';
import type { Profile } from '../../sdk/ts/tools/profile/profile.js';
import {
  expectErrorsWithin,
  findRelease,
  onRelease,
  printedBits,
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

/** The matrix product is 100 by 80, in halves, and runs twice in 4 tiles of 64 by 64, with 5 steps of 32. */
function checkLines(dir: string): void {
  const { kernels } = JSON.parse(readFileSync(join(dir, 'profile.json'), 'utf8')) as Profile;
  const source = readFileSync(realProgram('triton_kernels.py'), 'utf8').split('\n');
  const { lines = [] } = kernels.find(({ name }) => name === 'matrix_product') ?? {};
  // Triton's cache may have the kernel from another checkout.
  const on = (code: string): unknown =>
    lines.find(
      ({ file, line }) =>
        file.endsWith('/test/real/programs/triton_kernels.py') && source[line - 1]?.includes(code),
    );
  expect(on('tl.store(')).toMatchObject({ globalBytes: 2 * 100 * 80 * 2 });
  expect(on('tl.dot(')).toMatchObject({ flops: 2 * 4 * 5 * (2 * 64 * 64 * 32) });
}

testWorkload({
  name: 'Triton',
  release,
  targets: ['gfx90a', 'gfx942', 'gfx1100'],
  kernels: [/^matrix_product$/m, /^layer_norm$/m, /^flash_attention$/m],
  bits: printedBits,
  checks: { profile: checkLines },
  short: {
    gfx90a: ['bare'],
    gfx942: ['bare', 'tool', 'trace', 'pmc', 'dump'],
    gfx1100: ['bare', 'accesses'],
  },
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
