import { chmodSync, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { beforeAll, describe, expect, it } from 'vitest';

import { MAGIC } from '../../../../sdk/ts/formats/recording/content-format.js';
import {
  compile,
  fileIn,
  hipxOnGpu,
  run,
  scratchDir,
  scratchFile,
  succeeded,
} from '../../../support/index.js';
import { diff, MATCH, record, type Recorded, recorded, show } from './recordings.js';

let solver: string;
let buggy: string;
let good: Recorded;

beforeAll(async () => {
  [solver, buggy] = await Promise.all([
    compile('tools/record/solver.hip'),
    compile('tools/record/solver.hip', { flags: ['-DBUG_AT_STEP=3'] }),
  ]);
  good = await record([solver]);
});

const BUG =
  'First divergence: Kernel #3 (advance): Arg 0: 28 float values differ (first: idx 100: 109 vs -1)';

it("leaves the program's results as they are", async () => {
  const bare = succeeded(await run(solver, [], { vgpu: 1 }));
  expect(good).toMatchObject({ status: 0, stdout: bare.stdout });
  expect(good.stderr).toContain('recorded 7 launches, 3 copies, 0 fills and 3 allocations');
});

it('sees through other addresses, other garbage, and an extra allocation and fill', async () => {
  expect(await diff(good.directory, await recorded([solver, 'garbage']))).toMatchObject(MATCH);
});

it('lets the program finish when the recording cannot be written, and calls that trouble', async () => {
  const limitHipx = 'prlimit --pid $PPID --fsize=3000 && exec "$0"';
  const { status, stdout, stderr, directory } = await record(['sh', '-c', limitHipx, solver]);
  expect({ status, stdout }).toEqual({ status: 125, stdout: good.stdout });
  expect(stderr).toMatch(/the recording stops here: .*file too large/);
  expect(stderr).not.toContain('recorded');
  expect(await diff(good.directory, directory)).toMatchObject({
    status: 2,
    stdout: expect.stringContaining('the end of B, whose recording was cut short') as unknown,
  });
});

describe('the first divergence', () => {
  it('is a kernel with a bug at one step, also after an extra launch', async () => {
    const result = await diff(good.directory, await recorded([buggy, 'garbage', 'extra-launch']));
    expect(result).toMatchObject({ status: 1, headline: BUG });
    expect(result.stdout).toContain('Kernel #1 (touch)\n  Only in B\n');
    expect(result.stdout).toContain(
      '  Arg 0: 28 pre-exec diffs (first: idx 100: 109 vs -1), 28 post-exec diffs',
    );
  });

  it.each([
    ['grid', 'launch configuration of Kernel #2 (advance): Grid dimensions differ (2x1x1 vs 1x1x1)'],
    ['input', 'Copy #1 (host to device, 512 bytes): 1 float value differs (first: idx 5: 8 vs 0.25)'],
  ])('is another %s', async (fault, cause) => {
    expect(await diff(good.directory, await recorded([solver, fault]))).toMatchObject({
      status: 1,
      headline: `First divergence: ${cause}`,
    });
  });

  it('is the kernel that -ffast-math changes, unless a tolerance covers that', async () => {
    const fast = await recorded([await compile('tools/record/solver.hip', { flags: ['-ffast-math'] })]);
    const { status, headline } = await diff(good.directory, fast);
    expect(headline).toMatch(/^First divergence: Kernel #6 \(normalize\): Arg 2: \d+ float values differ/);
    expect(status).toBe(1);
    expect(await diff('--rtol', '1e-6', good.directory, fast)).toMatchObject({
      status: 0,
      headline: 'Traces match within the tolerance.',
    });
  });

  it('is found in a run that was killed', async () => {
    const killed = await record([buggy, 'killed']);
    expect(killed.signal).toBe('SIGKILL');
    const result = await diff(good.directory, killed.directory);
    expect(result).toMatchObject({ status: 1, headline: BUG });
    expect(result.stdout).toContain('B ends where A goes on');
  });
});

describe('what is left out', () => {
  it('is never equal', async () => {
    const { directory, stderr } = await record([buggy], {
      flags: ['--kernel', '^normalize$', '-k', '^normalize.*float\\*', '-k', 'absent', '--max-buffer', '1K'],
    });
    expect(stderr.match(/\S+(?= matched no kernel)/g)).toEqual(['absent']);
    expect(await show(directory)).toContain('512 bytes, left out: not chosen by --kernel');
    const { status, stdout } = await diff(directory, directory);
    expect(stdout).toContain('Left out (not chosen by --kernel): memory of Kernel #0 (advance)');
    expect(status).toBe(2);
  });

  it('is the contents past --max-bytes', async () => {
    const { directory, stderr } = await record([buggy], { flags: ['--max-bytes', '2K'] });
    expect(stderr).toMatch(/kept only the hashes of \d+ chunks: --max-bytes was reached/);
    expect(statSync(fileIn(directory, '.contents')).size).toBeLessThanOrEqual(MAGIC.length + 2048);
    expect(await show(directory)).toMatch(/values changed[^]*contents were left out/);
    expect((await diff(good.directory, directory)).headline).toMatch(/^First divergence: Kernel #3 /);
  });

  it('may be all but the hashes', async () => {
    const { headline } = await diff(good.directory, await recorded([buggy], { flags: ['--hashes-only'] }));
    expect(headline).toMatch(/^First divergence: Kernel #3 \(advance\): .* contents were left out/);
  });
});

describe('the folder', () => {
  it('is the first free <program>-<N>.trace under HIP_TRACE_LOCATION', async () => {
    const location = scratchDir({ 'true-0.trace': '' });
    succeeded(await hipxOnGpu(['record'], ['true'], { env: { HIP_TRACE_LOCATION: location } }));
    expect(
      (await hipxOnGpu(['record'], ['no-such-program'], { env: { HIP_TRACE_LOCATION: location } })).status,
    ).toBe(127);
    expect(readdirSync(location).sort()).toEqual(['true-0.trace', 'true-1.trace']);
  });

  it('is under $HOME by default, and is replaced only when that is asked for', async () => {
    const home = scratchDir();
    succeeded(await hipxOnGpu(['record'], ['true'], { env: { HOME: home, HIP_TRACE_LOCATION: '' } }));
    const directory = join(home, 'HipInterceptLayerTraces/true-0.trace');
    expect((await hipxOnGpu(['record', '-o', directory], ['true'])).stderr).toContain('holds an earlier run');
    succeeded(await hipxOnGpu(['record', '--force', '-o', directory], ['true']));
    expect(readdirSync(directory)).toHaveLength(2);
  });

  it('is kept when the program cannot be started', async () => {
    const { directory } = await record(['true']);
    const files = readdirSync(directory);
    const [data, script] = [scratchFile('data', ''), scratchFile('script', '#!/bin/sh\r\n')];
    chmodSync(script, 0o755);
    for (const [program, status, reason] of [
      ['./typo', 127, 'there is no such program'],
      [script, 127, 'there is no such program'],
      [directory, 126, 'permission denied'],
      ['data', 126, 'permission denied'],
    ] as const) {
      const env = { PATH: `${dirname(data)}:${process.env.PATH}` };
      expect(await hipxOnGpu(['record', '--force', '-o', directory], [program], { env })).toMatchObject({
        status,
        stderr: `hipx: cannot run ${program}: ${reason}\n`,
      });
      expect(readdirSync(directory)).toEqual(files);
    }
  });
});
