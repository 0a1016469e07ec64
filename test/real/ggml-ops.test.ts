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
