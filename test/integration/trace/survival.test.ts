import { readdirSync, readFileSync, statSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

import { expect, it, type TestContext } from 'vitest';

import { openTrace } from '../../../sdk/ts/core.js';
import {
  hipx,
  hipxCommand,
  hipxOnGpu,
  onGpu,
  run,
  scratchDir,
  scratchFile,
  sdkLibrary,
  start,
  succeeded,
} from '../../support/index.js';
import { callsProgram, countedBy, newFolder, traced, unbroken } from './programs.js';

const counts = (folder: string): number[] => countedBy(openTrace(folder)).map(unbroken);

it.for(['SIGKILL', 'SIGABRT', 'SIGSEGV'] as const)(
  'keeps every call, and the one in flight, after %s',
  async (signal) => {
    const folder = newFolder();
    const program = [await callsProgram(), 'die', String(constants.signals[signal])];
    const running = start(hipxCommand, onGpu(['trace', '-o', folder], program));
    await running.waitFor(/waiting/);
    const inFlight = (): string[] =>
      [...openTrace(folder).calls()].filter((call) => call.unfinished).map(({ name }) => name);
    while (inFlight().length === 0) await setTimeout(20);
    running.child.stdin?.end();
    expect((await running.finished).signal).toBe(signal);

    expect(counts(folder)).toEqual([5000]);
    expect(inFlight()).toEqual(['hipStreamSynchronize']);
    expect(openTrace(folder).complete).toBe(false);
    const shown = succeeded(await hipx(['show', folder, '-e', 'hipStreamSynchronize']));
    expect(shown.stdout).toMatch(/incomplete.*\n.* hipStreamSynchronize\(stream=0x\w+\) <unfinished>\n$/);
    expect(shown.stderr).toMatch(/incomplete: its process was killed/);
  },
);

it('neither loses nor repeats a call, wherever SIGKILL falls', async () => {
  const program = await callsProgram();
  for (let round = 0; round < 12; round++) {
    const [folder, progress] = [newFolder(), join(scratchDir(), 'progress')];
    const env = { LD_PRELOAD: sdkLibrary, HIPX_TRACE: folder, PROGRESS: progress };
    expect((await run(program, ['killed'], { env })).signal).toBe('SIGKILL');
    const finished = Number(readFileSync(progress).readBigUInt64LE());
    const trace = openTrace(folder);
    let next = 0;
    for (const call of trace.calls())
      if (call.argumentsText() !== `id=${next++}`) expect.fail(`call ${next - 1} is wrong`);
    expect([finished, finished + 1]).toContain(next);
    expect(trace.problems).toEqual([expect.stringMatching(/killed/)]);
  }
});

/** Runs a shell script with a small disk of its own at $1, and $2 to keep things in. */
async function onSmallDisk(
  context: TestContext,
  options: string,
  script: string,
  ...args: string[]
): Promise<[kept: string, stderr: string]> {
  const [disk, kept] = [scratchDir(), scratchDir()];
  const inNamespace = (body: string): ReturnType<typeof run> =>
    run('unshare', [
      '--mount',
      '--map-root-user',
      'sh',
      '-ec',
      `mount -t tmpfs -o ${options} tmpfs "$1"; ${body}`,
      'sh',
      disk,
      kept,
      ...args,
    ]);
  context.skip((await inNamespace('true')).status !== 0, 'a tmpfs cannot be mounted here');
  return [kept, succeeded(await inNamespace(script)).stderr];
}

it.for(['512k', '64k', '8k'])('finishes on a disk of %s, and counts what it drops', async (size, context) => {
  const script = '"$3" trace -o "$1/trace" -- "$4" threads 20000; cp "$1"/trace/* "$2"';
  const [kept, stderr] = await onSmallDisk(
    context,
    `size=${size}`,
    script,
    hipxCommand,
    await callsProgram(),
  );
  const trace = openTrace(kept);
  const written = [...trace.calls()].length;
  expect(trace.dropped).toBeGreaterThan(0);
  expect(written + trace.dropped).toBe(80000);
  expect(stderr).toMatch(
    new RegExp(`${written} records were written .* ${trace.dropped} dropped: No space left`),
  );
  expect(trace.problems).toEqual([expect.stringMatching(/dropped/)]);
});

it.for([
  ['that is small', '', 100000],
  ['that is full', 'head -c 2000000 /dev/zero >"$1/filler" || true;', 100],
] as const)('prints every call with a TMPDIR %s', async ([, fill, calls], context) => {
  const script = `${fill} TMPDIR="$1" "$3" trace -- "$4" count ${calls}`;
  const [, stderr] = await onSmallDisk(context, 'size=1m', script, hipxCommand, await callsProgram());
  expect(stderr.match(/^roctxRangeStop/gm)).toHaveLength(calls);
  expect(stderr).not.toContain('hipx:');
});

it('prints every call of many processes, whose folder has little room', async (context) => {
  const [, stderr] = await onSmallDisk(
    context,
    'size=1g',
    `TMPDIR="$1" "$3" trace -- sh -ec 'mount -o remount,size=1m "$1"
      for round in 1 2 3 4 5 6 7 8; do "$0" count 30000; while ls "$1"/*/*.hipx >/dev/null 2>&1; do sleep 0.05; done; done' "$4" "$1"`,
    hipxCommand,
    await callsProgram(),
  );
  expect(stderr).not.toContain('hipx:');
  expect(stderr.match(/^(\[pid \d+\] )?roctxRangeStop/gm)).toHaveLength(240000);
});

it('finishes on a read-only disk, and counts what it drops', async (context) => {
  const [, stderr] = await onSmallDisk(
    context,
    'ro',
    '"$3" trace -o "$1/trace" -- "$4" count 1000',
    hipxCommand,
    await callsProgram(),
  );
  expect(stderr).toMatch(/0 records were written .* 1000 dropped/);
  expect(stderr).toMatch(/read-only file system/i);
});

it('stops short of a limit on file size, which would kill the program', async () => {
  const { trace } = await traced([await callsProgram(), 'limited', '30000']);
  expect(trace.dropped).toBeGreaterThan(0);
  expect([...trace.calls()].length + trace.dropped).toBe(30000);
});

it('replaces a trace only when asked, and keeps it from other users', async () => {
  const program = await callsProgram();
  const { folder } = await traced([program, 'count', '3']);
  const [file = ''] = readdirSync(folder);
  expect([folder, join(folder, file)].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);

  const refused = await hipxOnGpu(['trace', '-o', folder], [program, 'arguments']);
  expect(refused).toMatchObject({ status: 125, stdout: '' });
  expect(refused.stderr).toContain('--force');
  expect(await hipxOnGpu(['trace', '-o', folder, '--force'], ['./typo'])).toMatchObject({ status: 127 });
  const env = { HIPX_TOOLS: scratchFile('tool.ts', "throw new Error('a mistake');") };
  for (const verb of ['trace', 'record'])
    expect(await hipxOnGpu([verb, '-o', folder, '--force'], [program], { env })).toMatchObject({
      status: 125,
    });
  expect(counts(folder)).toEqual([3]);
  succeeded(await hipxOnGpu(['trace', '-o', folder, '--force'], [program, 'count', '5']));
  expect(counts(folder)).toEqual([5]);
});

it('goes on when the program takes over its descriptor', async () => {
  expect(countedBy((await traced([await callsProgram(), 'descriptors', '9000'])).trace)[0]).toHaveLength(
    9010,
  );
});

it('gives each child of a fork a file of its own', async () => {
  const { trace } = await traced([await callsProgram(), 'fork', '4000']);
  expect(countedBy(trace).map(unbroken)).toEqual([4000, 4000, 4000, 4000]);
  expect(new Set(trace.processes.map(({ pid }) => pid)).size).toBe(4);
  expect(trace.complete).toBe(true);
});

it('reads the ranks of an MPI job back as one trace', async () => {
  const folder = newFolder();
  succeeded(
    await run('mpiexec', [
      '-n',
      '4',
      hipxCommand,
      'trace',
      '-o',
      folder,
      '--',
      await callsProgram(),
      'count',
      '1000',
    ]),
  );
  const trace = openTrace(folder);
  expect(trace.processes.map(({ rank }) => rank)).toEqual([0, 1, 2, 3]);
  expect(trace.processes[0]?.host).toBe((await run('uname', ['-n'])).stdout.trim());
  expect(counts(folder)).toEqual([1000, 1000, 1000, 1000]);
  const ends = [...trace].map(({ end }) => end);
  expect(ends).toEqual(ends.toSorted((a, b) => Number(a - b)));
  expect((await hipx(['show', folder])).stdout).toMatch(/\[rank 3 \S+ \d+\] #\d+ roctxRangeStop\(id=999\)/);
});

it.for(['OMPI_COMM_WORLD_RANK', 'SLURM_PROCID'])('takes the rank from %s', async (variable) => {
  const { trace } = await traced([await callsProgram(), 'count', '1'], [], { env: { [variable]: '17' } });
  expect(trace.processes).toMatchObject([{ rank: 17 }]);
});
