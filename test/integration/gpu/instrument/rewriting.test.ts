// A copy computes what its original does, and its counts are those of the GPU's own counters.
import { beforeEach, expect, it } from 'vitest';

import { scanRewrites } from '../../../scan/rewrite.js';
import { codeObjectsIn } from '../../../scan/scan.js';
import { gpu, needsVirtualGpu, type RunOptions } from '../../../support/index.js';
import { assemble, hardKernels, otherKernels, WAVE_SIZES } from './assembly.js';
import { app, runProbed } from './support.js';

beforeEach((context) => needsVirtualGpu(context, "a GPU's own counters may count otherwise"));

async function expectExact(
  cases: readonly string[],
  launches: number,
  probes: readonly ('blocks' | 'everything' | 'accesses')[],
  options: RunOptions,
): Promise<void> {
  const [original, ...probed] = await Promise.all(
    (['counters', ...probes] as const).map((each) => runProbed(each, cases, options)),
  );
  for (const run of probed) {
    expect(run).toMatchObject({
      stdout: original?.stdout,
      stderr: '',
      launches,
      instrumented: launches,
      reasons: [],
      miscounted: [],
    });
    // The cooperative kernel spins, for longer in some runs.
    expect({ ...run.counts, _Z6rotatePi: {} }).toEqual({ ...original?.counts, _Z6rotatePi: {} });
  }
  expect(probed.at(-1)?.calls).toBeGreaterThan(1000);
}

it('covers calls, variables, graphs, threads, hiprtc, cooperative launches and a second GPU', async () => {
  const cases =
    'mixed variable indirect indexed spaces graph threads hiprtc cooperative next-gpu mixed'.split(' ');
  await expectExact(cases, 16, ['blocks', 'everything'], { vgpu: 2 });
});

it.for(WAVE_SIZES)(
  'lends registers to probes where a kernel has none to spare, in waves of %d',
  async (lanes) => {
    const kernels = hardKernels(lanes);
    const KERNELS = await assemble(kernels, lanes);
    const names = Object.keys(kernels);
    await expectExact(names, names.length, ['blocks', 'everything'], { env: { KERNELS } });
    const { homes } = await scanRewrites(codeObjectsIn([KERNELS], gpu.gfx), { gfx: gpu.gfx });
    expect(homes).toMatchObject(gpu.gfx === 'gfx1100' ? { scratch: 5 } : { agprs: 2, scratch: 3 });
  },
);

it.for(WAVE_SIZES)('reaches far, and names the code that runs unchanged, in waves of %d', async (lanes) => {
  const kernels = otherKernels(lanes);
  const options = { env: { KERNELS: await assemble(kernels, lanes) } };
  const [original, probed] = await Promise.all([
    runProbed('counters', Object.keys(kernels), options),
    runProbed('accesses', Object.keys(kernels), options),
  ]);
  expect(probed).toMatchObject({ stdout: original.stdout, launches: 4, instrumented: 2, miscounted: [] });
  expect(probed.counts.far).toEqual(original.counts.far);
  expect(probed.stderr.split('\n')).toEqual([
    expect.stringMatching(/^hipx: unknown is not instrumented: .* does not know, 0xbfff0000 at 0x\w+$/),
    'hipx: nothing_to_spare is not instrumented: it has no register of any kind to spare, not even M0',
    `hipx: stray is not wholly instrumented: ${2 * Math.ceil(100 / lanes)} calls or jumps went to code that hipx had not found`,
    '',
  ]);
});

it('runs the original where the blocks of a cooperative launch would not all fit', async (context) => {
  if (gpu.gfx === 'gfx1100') context.skip('HIP allows fewer blocks there than its registers would');
  const run = await runProbed('accesses', ['cooperative', 'full']);
  expect(run).toMatchObject({ launches: 2, instrumented: 1, miscounted: [] });
  expect(run.stderr).toMatch(
    /^hipx: rotate\(int\*\) is not wholly instrumented: .*cooperative launch do not all fit/,
  );
});

it('makes copies that pass the strict checks on every path, and decodes as llvm-objdump does', async () => {
  const { kernels, faults, decoder } = await scanRewrites(codeObjectsIn([await app()], gpu.gfx), {
    gfx: gpu.gfx,
    rules: true,
  });
  expect(kernels.map(({ refusals }) => refusals)).toEqual(Array(8).fill([]));
  expect(decoder.encodings).toBeGreaterThan(100);
  expect(faults).toEqual([]);
});
