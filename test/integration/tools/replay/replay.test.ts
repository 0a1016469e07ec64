import { cpSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { beforeAll, describe, expect, it } from 'vitest';

import { openTrace } from '../../../../sdk/ts/core.js';
import type { Replay } from '../../../../sdk/ts/tools.js';
import {
  compile,
  fileIn,
  gpu,
  hipx,
  hipxCommand,
  hipxOnGpu,
  includeFlags,
  keptRecording,
  needsVirtualGpu,
  programLinkFlags,
  release,
  run,
  type RunResult,
  scratchDir,
  scratchFile,
  skipBefore,
  succeeded,
} from '../../../support/index.js';
import { recorded } from '../record/recordings.js';

const ON_GPU = gpu.physical ? [] : ['--vgpu'];

let program: string;
let edited: string;
let recording: string;
let odd: string;

beforeAll(async () => {
  program = await compile('tools/replay/app.hip');
  edited = await compile('tools/replay/edited.hip', { kind: 'bundle' });
  recording = await recorded([program], { env: { UNALIGNED: '1' } });
  odd = await recorded([program, 'odd'], { flags: ['--wait', '0.2'] });
});

const replay = (...args: string[]): Promise<RunResult> => hipx(['replay', ...ON_GPU, ...args]);
const replaced = (launch: number, name: string, ...args: string[]): Promise<RunResult> =>
  replay(recording, `--launch=${launch}`, `--replace-kernel=${name}=${edited}`, ...args);

function copyWith(extension: string, change: (path: string) => void): string {
  const copy = scratchDir();
  cpSync(recording, copy, { recursive: true });
  change(fileIn(copy, extension));
  return copy;
}

it('runs a whole recording, whichever way its kernels reach memory', async () => {
  const { status, stdout, stderr } = await replay(recording);
  expect(stdout).toMatch(/^10 of 10 launches gave the recorded outputs, bit for bit\.\n/);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
});

it('runs one launch and no other, as a program that other verbs work on', async (context) => {
  needsVirtualGpu(context, 'it knows the counters of that one');
  const trace = join(scratchDir(), 'trace');
  const command = [hipxCommand, 'replay', recording, '--launch', '4', '--repeat', '2'];
  const { stdout } = succeeded(await hipxOnGpu(['trace', '-o', trace, '--pmc', 'SQ_WAVES'], command));
  expect(stdout).toMatch(
    /^Kernel #4 \(count\)\n {2}It agrees with the recording in all 2 runs, bit for bit\.\n {2}It takes \d/,
  );
  const kernels = [...openTrace(trace).activity()].filter(
    ({ kind, name }) => kind === 'kernel' && !/^__amd/.test(name),
  );
  expect(kernels.map(({ name, counters }) => [name, counters.SQ_WAVES])).toEqual(
    Array(2).fill(['count(int*, int)', 1]),
  );

  const profile = join(scratchDir(), 'profile.json');
  succeeded(await hipxOnGpu(['profile', '-f', 'json', '-o', profile], command));
  expect(JSON.parse(readFileSync(profile, 'utf8'))).toMatchObject({
    kernels: [{ launches: 2 }],
    omissions: [],
  });
});

it('runs a partial block, a kernel that prints, one on registered memory, and a cooperative launch where HIP can', async () => {
  const { status, stdout, stderr } = await replay(await recorded([program, edited]), '--json');
  const lacking = {
    verdict: 'incomplete',
    leftOut: 'this release of HIP has no hipModuleLaunchCooperativeKernel',
  };
  const cooperative = release.atLeast('5.7') ? { verdict: 'same' } : lacking;
  expect((JSON.parse(stdout) as Replay).launches).toMatchObject([
    { verdict: 'same' },
    { verdict: 'same' },
    cooperative,
    { verdict: 'same' },
  ]);
  expect({ status, stderr }).toEqual({ status: release.atLeast('5.7') ? 0 : 2, stderr: '5\n' });
});

it('lets hipx check find the overrun of a recorded launch, and nothing in the others', async () => {
  const faulty = await hipxOnGpu(['check'], [hipxCommand, 'replay', odd, '--launch=1']);
  expect(faulty.stderr).toMatch(/past the end of an allocation of 40 bytes.*\n +in overrun\(int\*\)/);
  const { status, stderr } = await hipxOnGpu(
    ['check', '--leaks', '--uninitialized'],
    [hipxCommand, 'replay', recording],
  );
  expect(status, stderr).toBe(0);
});

it('runs what was recorded without probes', async () => {
  const { stdout } = await replay(
    await recorded([await compile('tools/record/solver.hip')], { flags: ['--original-code'] }),
  );
  expect(stdout).toMatch(/^7 of 7 launches gave the recorded outputs/);
});

it('is a function for scripts', async () => {
  const script = scratchFile(
    'script.ts',
    `import { openRecording, replay } from 'hipx/tools';
    const options = { launch: 2, vgpu: ${gpu.physical ? 'undefined' : 1} };
    console.log(JSON.stringify(await replay(openRecording(process.argv[2]!), options)));
    await replay(process.argv[2]!, { repeat: 0 }).catch((error) => console.error(error.message));`,
  );
  const { stdout, stderr } = succeeded(await hipx(['run', script, recording]));
  const original = { runs: 1, differentRuns: 0, differences: [] };
  expect(JSON.parse(stdout)).toMatchObject({
    verdict: 'same',
    launches: [{ number: 2, name: 'sumList', original }],
  });
  expect(stderr).toContain('repeat must be from 1 to');
});

it('shows results that vary, settles nothing after an overrun, and gives up on a kernel that waits', async () => {
  const { status, stdout } = await replay(odd, '--repeat=3', '--timeout=3', '--json');
  expect((JSON.parse(stdout) as Replay).launches).toMatchObject([
    { verdict: 'different', original: { runs: 3, differentRuns: 3, distinctResults: 3 } },
    {
      verdict: 'incomplete',
      original: { differentRuns: 0 },
      leftOut: expect.stringContaining('beyond') as unknown,
    },
    { verdict: 'incomplete', failure: 'it had not ended after 3 s, which --timeout sets' },
  ]);
  expect(status).toBe(1);
  expect((await replay(odd, '--launch=0', '--repeat=2')).stdout).toContain('Its results vary: 2 runs');
});

describe('--replace-kernel', () => {
  it('tells whether the results agree within a tolerance, and how the times compare', async () => {
    const exact = await replaced(0, 'scale');
    expect(exact.stdout).toContain('Arg 0: 64 float values differ (first: idx 0: 1 recorded, 1.0000002 now)');
    expect(exact.status).toBe(1);
    const close = succeeded(await replaced(0, 'scale(float*, float const*, float)', '--rtol=1e-6'));
    expect(close.stdout).toContain(
      'The replacement agrees with the recording in all 3 runs, with 64 values equal but',
    );
    expect(close.stdout).toMatch(/The replacement takes [\d.]+ .?s, [\d.]+ times the original's [\d.]+ .?s/);
  });

  it("shares the original's variables, in a replay and in a program", async () => {
    const flag = `--replace-kernel=count=${edited}`;
    expect(await replay(recording, flag)).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^10 of 10 .*\nOver 2 launches, the replacement takes/) as unknown,
      stderr: '',
    });
    expect(await hipxOnGpu(['run', flag], [program])).toMatchObject({ stdout: '836 1 2\n', stderr: '' });
    const secondOnly = `import { onLaunch } from 'hipx';
      onLaunch('count', (launch) => { if (launch.index === 1) launch.replace(process.env.CODE!); });`;
    const once = await hipxOnGpu(['run', scratchFile('tool.ts', secondOnly)], [program], {
      env: { CODE: edited },
    });
    expect(once.stdout).toBe('836 1 2\n');
  });

  it('says where it cannot share a variable, or not for certain', async () => {
    const doubtful = await compile('tools/replay/edited.hip', { kind: 'bundle', flags: ['-DDOUBTFUL'] });
    const { stderr } = await hipxOnGpu(['run', `--replace-kernel=count=${doubtful}`], [program]);
    expect(stderr).toContain("its own copy of the variable total, as that has 8 bytes and the program's 4");
    expect(stderr).toMatch(
      /a negative offset from \w+ would be taken for \w+; define them as the program does/,
    );
  });

  it('notices a write that the original did not make, and a fault', async () => {
    const { status, stdout } = await replaced(2, '_Z7sumListPiPK4Node');
    expect(stdout).toContain('Arg 0: 1 int32 value differs (first: idx 0: 321 recorded, 1 now)');
    expect(stdout).toContain(
      'Arg 0: 1 int32 value changed that the recorded kernel did not touch (first: idx 5)',
    );
    expect(status).toBe(1);
    expect(await replaced(1, 'append')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining(
        'It failed: with the replacement, the process that ran it ended',
      ) as unknown,
    });
  });

  it.each([
    [8, 'biased', 'the new biased takes 2 arguments, not 1'],
    [7, 'measure', 'the file has several kernels, and none is _Z7measurePiPK5Shape'],
    [0, 'cale', 'that is not the name of Kernel #0 (scale)'],
  ])('refuses launch %i with %s', async (launch, name, reason) => {
    expect(await replaced(launch, name)).toMatchObject({
      status: 2,
      stdout: '',
      stderr: `hipx: --replace-kernel ${name}=${edited}: ${reason}\n`,
    });
  });
});

describe('a recording that cannot be replayed', () => {
  async function expectRefusal(directory: string, reason: RegExp, ...args: string[]): Promise<void> {
    const { status, stdout, stderr } = await replay(directory, ...args);
    expect(stderr).toMatch(reason);
    expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  }

  it('is too old, lacks the launch, or has only hashes', async () => {
    await expectRefusal(keptRecording('good'), /too old to replay/);
    await expectRefusal(recording, /has only 10 launches, numbered from 0/, '--launch=10');
    await expectRefusal(await recorded([program], { flags: ['--hashes-only'] }), /made with --hashes-only/);
  });

  it('is for another target', async (context) => {
    needsVirtualGpu(context, 'it needs a GPU of another kind');
    const other = gpu.gfx === 'gfx90a' ? 'gfx1100' : 'gfx90a';
    skipBefore(context, '5.7', 'HIP knows only one of the virtual GPUs');
    const { status, stderr } = await hipx(['replay', '--vgpu', recording], { env: { HIPX_VGPU_GFX: other } });
    expect(stderr).toMatch(new RegExp(`recorded for ${gpu.gfx}.*, and this GPU is ${other}`));
    expect(status).toBe(2);
  });

  it('is cut, and what came before the cut still runs', async () => {
    const cut = copyWith('.hipx', (path) =>
      truncateSync(path, readFileSync(path).indexOf('"name":"unpack"')),
    );
    await expectRefusal(cut, /has only 5 launches.*damaged or cut short/, '--launch=7');
    expect(await replay(cut)).toMatchObject({
      status: 2,
      stdout: expect.stringMatching(/^5 of 5 launches.*\nThere may have been more launches/) as unknown,
    });
  });

  it('is damaged', async () => {
    const damaged = copyWith('.contents', (path) => {
      const bytes = readFileSync(path);
      writeFileSync(
        path,
        bytes.fill('x', bytes.indexOf('amdhsa.kernels'), bytes.indexOf('amdhsa.kernels') + 1),
      );
    });
    await expectRefusal(
      damaged,
      /cannot replay Kernel #3 \(count\): .* is damaged or cut short at byte/,
      '--launch=3',
    );
  });
});

describe('hipx repro', () => {
  async function built(launch: number, from = recording): Promise<string> {
    const folder = join(scratchDir(), 'bug report');
    succeeded(await hipx(['repro', from, `--launch=${launch}`, '-o', folder]));
    const flags = [
      `CXXFLAGS=-Wall -Werror ${includeFlags().join(' ')}`,
      `LDFLAGS=-L${release.libDir} ${programLinkFlags().join(' ')}`,
    ];
    succeeded(await run('make', ['-C', folder, ...flags]));
    return folder;
  }
  const runRepro = (folder: string): Promise<RunResult> => run(join(folder, 'repro'), [], { vgpu: 1 });

  it.each([1, 4, 7])('writes launch %i as a program that needs only HIP', async (launch) => {
    const folder = await built(launch);
    expect(await runRepro(folder)).toMatchObject({
      status: 0,
      stdout: 'The outputs are those that were recorded.\n',
    });
    expect(readFileSync(join(folder, 'repro.cpp'), 'utf8').split('\n').length).toBeLessThan(120);
    expect((await run('ldd', [join(folder, 'repro')])).stdout).not.toContain('libhipx');
  });

  it('says what the recording lacks', async () => {
    const folder = await built(1, odd);
    expect((await runRepro(folder)).stdout).toContain('The recording may lack some of the memory');
    expect(readFileSync(join(folder, 'repro.cpp'), 'utf8')).toContain(
      'wrote beyond the end of an allocation',
    );
  });

  it('ends with 1 for other outputs, and keeps a folder that is in use', async () => {
    const folder = await built(0);
    const inputs = join(folder, 'memory0.before');
    const bytes = readFileSync(inputs);
    bytes.writeFloatLE(9, bytes.indexOf(new Uint8Array(Float32Array.of(127).buffer)));
    writeFileSync(inputs, bytes);
    expect(await runRepro(folder)).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('allocation #0 differs from byte') as unknown,
    });
    const again = await hipx(['repro', recording, '--launch=1', '-o', folder]);
    expect(again).toMatchObject({ status: 125, stderr: expect.stringContaining('is not empty') as unknown });
    expect(readFileSync(inputs)).toEqual(bytes);
  });
});
