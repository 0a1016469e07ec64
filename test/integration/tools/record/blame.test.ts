import { join } from 'node:path';

import { expect, it } from 'vitest';

import {
  compile,
  hipxCommand,
  onGpu,
  run,
  scratchDir,
  scratchFile,
  succeeded,
} from '../../../support/index.js';
import { diff, recorded } from './recordings.js';

const MPI = {
  flags: ['-I/usr/include/x86_64-linux-gnu/mpich', '-DMPICH_SKIP_MPICXX'],
  libraries: ['/usr/lib/x86_64-linux-gnu/libmpich.so'],
};
const program = (): Promise<string> => compile('tools/record/layers.hip', MPI);
const env = {
  HIPX_TOOLS: scratchFile(
    'types.ts',
    `import { declareKernel } from 'hipx';
    declareKernel('layer', 'const float* weights, int which, float* values');`,
  ),
};

it('names the kernel that read a changed weight in a pool, in the declared types', async () => {
  const withChanged = async (weight: number): Promise<string> =>
    recorded([await program(), `${weight}`, '0'], { env });
  const [good, bad, unused] = [await withChanged(-1), await withChanged(2), await withChanged(1)];
  const { status, stdout } = await diff(good, bad);
  expect([status, ...stdout.split('\n').slice(0, 3)]).toEqual([
    1,
    'First divergence: Copy #3 (host to device, 256 bytes): 1 float value differs (first: idx 5: 2 vs 3)',
    '  The first kernel to read it is Kernel #1 (layer), as Arg 0 (weights).',
    '  The first output to differ is Arg 2 (values) of Kernel #1 (layer): 1 float value differs (first: idx 5: 4 vs 6)',
  ]);
  expect(stdout).not.toContain('Kernel #0');
  expect(await diff(good, bad, '--ignore', ':weights', '--ignore', 'layer:values')).toMatchObject({
    status: 0,
    stderr: '',
  });
  expect(await diff(good, bad, '--outputs-only', '--ignore', 'layr')).toMatchObject({
    status: 1,
    stderr: 'hipx: --ignore layr matches nothing\n',
  });
  expect(await diff(good, bad, '--rtol', '0.5')).toMatchObject({
    status: 0,
    headline: 'Traces match within the tolerance.',
  });
  expect((await diff(good, unused)).status).toBe(1);
  expect(await diff(good, unused, '--outputs-only')).toMatchObject({ status: 0, headline: 'Outputs match.' });
});

it('names the rank of an MPI job that went wrong first', async () => {
  const job = async (weight: number): Promise<string> => {
    const folder = join(scratchDir(), 'job');
    const words = onGpu(['record', '-o', folder], [await program(), `${weight}`, '1']);
    succeeded(await run('mpiexec', ['-n', '3', hipxCommand, ...words], { env, timeout: 180_000 }));
    return folder;
  };
  const { status, stdout } = await diff(await job(-1), await job(3));
  expect(status).toBe(1);
  expect(stdout).toMatch(
    /^Rank 1 went wrong first.*\n {2}Rank 1: Copy #4 .*\n {2}Rank 0: Copy #0 .*\nIn rank 2: Traces match exactly!\n/,
  );
}, 400_000);
