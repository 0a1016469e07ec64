// llama.cpp with a cache of 256 MiB, from which it carves its tensors.
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { compareRecordings, openRecording } from '../../sdk/ts/tools.js';
import {
  bytesIn,
  ggmlCommand,
  ggmlEnvironment,
  ggmlRelease,
  hipx,
  hipxOnGpu,
  modelIn,
  onBuild,
  programLinkFlags,
  run,
  scratchDir,
  succeeded,
  TIME_LIMIT_MS,
} from './harness/index.js';
import { LARGE_CACHE_ARGS, tinyModel } from './harness/tiny-model.js';

const options = onBuild(ggmlRelease.build, { ...ggmlEnvironment, HIPX_VGPU_GFX: 'gfx90a' });
const CHANGED_WEIGHT = 100;

async function record(model: Buffer): Promise<string> {
  const cwd = scratchDir();
  const args = ['--model', modelIn(cwd, model), ...LARGE_CACHE_ARGS];
  const command = [...ggmlCommand('bin/llama-debug', cwd, 'gpu'), ...args];
  const { stderr } = succeeded(await hipxOnGpu(['record', '-o', 'recording'], command, { ...options, cwd }));
  expect(stderr.match(/^hipx: .*/gm)).toEqual([expect.stringMatching(/recorded \d\d+ launches/)]);
  return join(cwd, 'recording');
}

let first: string;
let changed: string;

beforeAll(async () => {
  first = await record(tinyModel());
  changed = await record(
    tinyModel((name, weights) => {
      if (name === 'output_norm') weights[CHANGED_WEIGHT] = 2;
    }),
  );
}, TIME_LIMIT_MS);

const launchesOf = (path: string): { number: number; name: string }[] =>
  openRecording(path).operations.filter((each) => each.kind === 'launch');

it('matches a second recording, and takes far less room than its cache', async () => {
  const { status, stdout } = await hipx(['diff', first, await record(tinyModel())]);
  expect(stdout).toMatch(/^Traces match exactly!/);
  expect(status).toBe(0);
  const sizes = openRecording(first).operations.flatMap((each) => (each.kind === 'alloc' ? each.size : []));
  expect(Math.max(...sizes)).toBeGreaterThanOrEqual(256 * 2 ** 20);
  expect(bytesIn(first)).toBeLessThan(64 * 2 ** 20);
});

it('blames a float of the last norm on the kernel that reads it, and on none before', () => {
  const reader = launchesOf(first).findLast(({ name }) => name.startsWith('rms_norm'));
  const comparison = compareRecordings(first, changed);
  const [blamed] = comparison.differences.filter(({ kind }) => kind === 'kernel');
  expect(blamed).toMatchObject({ number: reader?.number });
  expect(blamed?.args?.flatMap(({ before }) => before ?? [])).toMatchObject([
    { count: 1, first: { index: CHANGED_WEIGHT, b: '2' } },
  ]);
  expect(comparison.firstDivergence).toMatchObject({ cause: 'copy', reader: { number: reader?.number } });
  expect(comparison.outputs[0]).toMatchObject({ number: reader?.number, mismatch: { type: 'float' } });
  expect([...comparison.lines()].slice(0, 2).join('\n')).toContain(`Kernel #${reader?.number} (rms_norm`);
});

it('replays every launch of it to the same bits', async () => {
  const { length } = launchesOf(changed);
  const { stdout } = succeeded(await hipx(['replay', '--vgpu', '--bitwise', changed], options));
  expect(stdout).toContain(`${length} of ${length} launches gave the recorded outputs, bit for bit.`);
});

it('writes its last matrix product as a program that needs neither it nor hipx', async () => {
  const folder = join(scratchDir(), 'repro');
  const product = launchesOf(changed).findLast(({ name }) => name.startsWith('Cijk_'));
  succeeded(await hipx(['repro', changed, `--launch=${product?.number}`, '-o', folder]));
  const flags = `LDFLAGS=-L${ggmlRelease.libDir} ${programLinkFlags(ggmlRelease).join(' ')}`;
  succeeded(await run('make', ['-C', folder, `ROCM_PATH=${ggmlRelease.root}`, flags]));
  succeeded(await run(join(folder, 'repro'), [], { ...options, vgpu: 1 }));
});
