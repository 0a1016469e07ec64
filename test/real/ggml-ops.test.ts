// ggml's own tests, which hold each operation on the GPU against its CPU back end.
import { expect } from 'vitest';
import { caseName, type GgmlCase, sample, supportedCases } from './harness/ggml-cases.js';
import {
  ggmlCommand,
  ggmlRelease as release,
  run,
  scratchDir,
  succeeded,
  type Target,
  ggmlEnvironment,
  testWorkload,
  TIME_LIMIT_MS,
} from './harness/index.js';

const PROGRAM = 'libexec/x86_64-linux-gnu/ggml/test-backend-ops';
const MORE = Number(process.env.HIPX_TEST_GGML_SAMPLE || 1);

/** What `check` rightly finds. These kernels work on whole tiles, and drop what they compute from the unused part. */
const FAULTS = [
  // With `true`, rows past the matrix's last are not loaded into LDS, but are multiplied. Columns past the last
  // come from the padding that ggml allocates for them.
  /^uninitialized void mul_mat_q<\(ggml_type\)\d+, \d+, true\b/,
  // A row of V is read as if its length were a multiple of 64, so the last one leads past the tile.
  /^uninitialized void flash_attn_tile<(40|72|80|96|112), .*: a read of \d+ bytes at offset \d+ of the block's LDS/,
  // The last round of a product reads past the end of the sum, in the workspace of rocBLAS's triangular solver.
  /^uninitialized Cijk_Ailk_Bljk_SB_\w+: .* of an allocation of 33554432 bytes/,
  // Where several warps share a column, all but the first store their sums and return before the barrier.
  /^divergent-barrier void flash_attn_tile</,
];

/** Each operation belongs to the first group that matches. `count` is for each of them. */
const GROUPS = [
  {
    name: 'MUL_MAT',
    operations: /^MUL_MAT$/,
    count: 60,
    largest: 2 ** 22,
    kernels: [/mul_mat_q/, /mul_mat_vec/],
  },
  {
    name: 'FLASH_ATTN_EXT',
    operations: /^FLASH_ATTN_EXT$/,
    count: 24,
    largest: 2 ** 22,
    kernels: [/flash_attn/],
  },
  { name: 'other operations', operations: /./, count: 3, largest: 2 ** 18, kernels: [/rms_norm/, /rope/] },
];

async function listCases(target: Target): Promise<GgmlCase[]> {
  const dir = scratchDir();
  const [loader, ...command] = ggmlCommand(PROGRAM, dir, 'gpu');
  const options = { cwd: dir, vgpu: 1, env: { HIPX_VGPU_GFX: target }, timeout: TIME_LIMIT_MS };
  const listing = await run(loader, [...command, 'support', '-b', 'ROCm0', '--output', 'csv'], options);
  return supportedCases(succeeded(listing).stdout);
}

async function chooseCases(group: (typeof GROUPS)[number], target: Target): Promise<string[]> {
  const all = (await listCases(target)).filter(
    ({ operation }) => GROUPS.find(({ operations }) => operations.test(operation)) === group,
  );
  const operations = [...new Set(all.map(({ operation }) => operation))];
  const chosen = operations.flatMap((name) =>
    sample(
      all.filter(({ operation }) => operation === name),
      group.count * MORE,
      group.largest,
    ),
  );
  console.log(
    `${group.name} on ${target}: a sample of ${chosen.length} of the ${all.length} supported cases, from ${operations.length} of ggml's operations`,
  );
  return chosen.map(caseName);
}

for (const group of GROUPS) {
  const samples: Partial<Record<Target, Promise<string[]>>> = {};
  testWorkload({
    name: `ggml's ${group.name}`,
    release,
    targets: ['gfx90a', 'gfx1100'],
    kernels: group.kernels,
    faults: FAULTS,
    async prepare(target, dir) {
      const chosen = await (samples[target] ??= chooseCases(group, target));
      return {
        command: [
          ...ggmlCommand(PROGRAM, dir, 'gpu'),
          'test',
          '-b',
          'ROCm0',
          '--output',
          'csv',
          '-o',
          chosen.join(','),
        ],
        env: ggmlEnvironment,
        check({ stdout }) {
          // A case that passed is supported, and has no error message.
          const rows = stdout.matchAll(/^"ROCm0","(\w+)","(.*?)","test","1",""/gm);
          const passed = new Set(
            [...rows].map(([, operation = '', parameters = '']) => caseName({ operation, parameters })),
          );
          expect(
            chosen.filter((name) => !passed.has(name)),
            'cases that did not pass',
          ).toEqual([]);
        },
      };
    },
  });
}
