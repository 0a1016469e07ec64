// RCCL, rocFFT and rocSPARSE as added libraries.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { openTrace } from '../../sdk/ts/core.js';
import {
  compileWith,
  copyOfBuild,
  expectErrorsWithin,
  hipx,
  hipxOnGpu,
  LIBRARIES,
  onBuild,
  RCCL_ENVIRONMENT,
  releaseWithin,
  scratchDir,
  succeeded,
} from './harness/index.js';

const release = releaseWithin(LIBRARIES);
const options = onBuild(copyOfBuild(release), RCCL_ENVIRONMENT);

it('--rccl-trace adds RCCL, and traces an all-reduce with its count and its type', async () => {
  const [folder, csv] = [scratchDir(), scratchDir()];
  const program = await compileWith('rccl', 'all_reduce.cpp', release);
  const verb = ['trace', '--rccl-trace', '--kernel-trace', '-o', folder];
  expectErrorsWithin(succeeded(await hipxOnGpu(verb, [program], { ...options, vgpu: 2 })), {
    'GPU 0': 0,
    'GPU 1': 0,
  });

  const trace = openTrace(folder);
  const reductions = [...trace.calls()].filter(({ name }) => name === 'ncclAllReduce');
  const text = expect.stringMatching(/count=5000, datatype=ncclFloat32, op=ncclSum/) as unknown;
  expect(reductions.map((call) => call.argumentsText())).toEqual([text, text]);
  const kernels = [...trace.activity()].filter(({ name }) => name.includes('ncclDevKernel'));
  expect(kernels.map(({ libraryCall }) => libraryCall?.id).sort()).toEqual(
    reductions.map(({ callId }) => callId).sort(),
  );
  expect(trace.problems).toEqual([]);

  succeeded(await hipx(['export', folder, '-f', 'csv', '-o', csv]));
  const table = readFileSync(join(csv, `${trace.processes[0]?.pid}_rccl_api_trace.csv`), 'utf8');
  expect(table).toContain('"RCCL_API","ncclAllReduce"');
});

it.for([
  ['rocfft', 'fft.cpp', /^rocfft_execute$/],
  ['rocsparse', 'sparse.cpp', /^rocsparse_\w*mv/],
] as const)("%s's kernels are tied to its calls", async ([name, source, caller]) => {
  succeeded(await hipx(['api', 'add', name], options));
  const folder = scratchDir();
  succeeded(await hipxOnGpu(['trace', '-o', folder], [await compileWith(name, source, release)], options));
  const trace = openTrace(folder);
  const kernels = [...trace.activity()].filter(({ kind }) => kind === 'kernel');
  expect(kernels.filter(({ libraryCall }) => !libraryCall?.name.startsWith(name))).toEqual([]);
  expect(kernels.map(({ libraryCall }) => libraryCall?.name)).toContainEqual(expect.stringMatching(caller));
  expect(trace.problems).toEqual([]);
});
