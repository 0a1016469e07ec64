import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { releaseDir } from '../../scripts/lib/releases.js';
import type { Profile } from '../../sdk/ts/tools/profile/profile.js';
import { check } from '../integration/tools/check/support.js';
import {
  expectErrorsWithin,
  findRelease,
  onBuild,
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

const source = readFileSync(realProgram('triton_kernels.py'), 'utf8').split('\n');

/** The matrix product is 100 by 80, in halves, and runs twice in 4 tiles of 64 by 64, with 5 steps of 32. */
function checkLines(dir: string): void {
  const { kernels } = JSON.parse(readFileSync(join(dir, 'profile.json'), 'utf8')) as Profile;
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

const targets = ['gfx90a', 'gfx942', 'gfx1100'] as const;
const command = [
  ...onRelease(release, join(environment, 'bin/python')),
  '-B',
  realProgram('run_triton.py'),
] as const;
const env = {
  TRITON_LIBHIP_PATH: join(release.libDir, 'libamdhip64.so'),
  TRITON_CACHE_DIR: join(environment, 'kernel-cache'),
  OPENBLAS_NUM_THREADS: '1',
};

it.for(targets)('hipx check finds a wrong mask at its line of Python, on %s', async (target) => {
  const options = onBuild(release.build, { ...env, HIPX_VGPU_GFX: target });
  const { findings } = await check([], [...command, 'wrong-mask'], options);
  expect(findings).toMatchObject([
    {
      kind: 'out-of-bounds',
      kernel: 'double',
      file: expect.stringMatching(/triton_kernels\.py$/) as unknown,
      line: 1 + source.findIndex((line) => line.endsWith('# the wrong mask')),
      count: 1,
      argument: { index: 1 },
      allocation: { size: 2000, offset: 2000 },
    },
  ]);
});

testWorkload({
  name: 'Triton',
  release,
  targets,
  kernels: [/^matrix_product$/m, /^layer_norm$/m, /^flash_attention$/m],
  bits: printedBits,
  checks: { profile: checkLines },
  short: {
    gfx90a: ['bare'],
    gfx942: ['bare', 'tool', 'trace', 'pmc', 'dump'],
    gfx1100: ['bare', 'accesses', 'check-all'],
  },
  prepare: () => ({
    command,
    env,
    check: (result) => expectErrorsWithin(result, Object.fromEntries(results)),
  }),
});
