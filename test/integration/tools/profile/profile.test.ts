import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';

import type { Profile } from '../../../../sdk/ts/tools/profile/profile.js';
import { compile, demoSource, gpu, hipxOnGpu, run, scratchDir, succeeded } from '../../../support/index.js';
import { appSource, lineOf, runApp } from '../../gpu/instrument/support.js';

const waves = gpu.gfx === 'gfx1100' ? 2 : 1;

it('gives exact figures for each kernel, line and instruction, summed over GPUs', async () => {
  const cwd = scratchDir();
  const result = await runApp(
    ['profile', '-f', 'json', '-k', '^(profiled|spaces)$'],
    ['profiled', 'fill', 'spaces', 'next-gpu', 'profiled'],
    { cwd, vgpu: 2 },
  );
  expect(result).toMatchObject({ status: 0, stderr: 'hipx: wrote hipx-profile.json\n' });
  const { kernels, omissions } = JSON.parse(readFileSync(join(cwd, 'hipx-profile.json'), 'utf8')) as Profile;
  expect(omissions).toEqual([]);
  expect(kernels).toHaveLength(2);
  const [profiled, spaces] = ['profiled', 'spaces'].map((name) =>
    kernels.find((kernel) => kernel.name.startsWith(name)),
  );
  const on = (word: string): unknown =>
    kernels
      .flatMap(({ lines }) => lines)
      .find(({ file, line }) => file === appSource && line === lineOf(word));
  expect(profiled).toMatchObject({
    launches: 2,
    target: gpu.gfx,
    flops: 2 * 2 * 64,
    ldsBytes: 2 * 4 * 74,
    mix: { lds: 2 * waves + 2 },
  });
  expect(on('COALESCED')).toMatchObject({ globalBytes: 2 * 256, segments: 2 * 4, leastSegments: 2 * 4 });
  expect(on('STRIDED')).toMatchObject({ globalBytes: 2 * 256, segments: 2 * 64, leastSegments: 2 * 4 });
  expect(on('CONFLICTING')).toMatchObject({ ldsBytes: 2 * 256, bankConflicts: 2 * 2 * 31 });
  expect(on('TEN')).toMatchObject({ ldsBytes: 2 * 40, bankConflicts: 0 });
  expect(profiled?.instructions.find(({ text }) => text.startsWith('global_store'))).toMatchObject({
    executions: 2,
    lanes: 20,
    globalBytes: 80,
  });
  expect(on('BUFFER')).toMatchObject({ globalBytes: 160 });
  expect(spaces?.instructions.find(({ text }) => text.startsWith('flat_load'))).toMatchObject({
    ldsBytes: 4 * 22,
    scratchBytes: 4 * 21,
    globalBytes: 4 * 21,
  });
});

it('leads with the worst lines, beside their source', async () => {
  const { stderr, stdout } = succeeded(await runApp(['profile'], ['profiled']));
  expect(stdout).toMatch(/^profiled \w+\n$/);
  expect(stderr).toMatch(
    /^Most executed\n +Wave instructions +Share +Lanes +Where +Code\n +\d+ +\d+% +\d+% +\S*app\.hip:\d+ /,
  );
  expect(stderr).toMatch(
    new RegExp(`Worst coalesced\n.*\n +60 +6% +\\S*app\\.hip:${lineOf('STRIDED')} +const float far = `),
  );
  expect(stderr).toMatch(
    new RegExp(`Most LDS bank conflicts\n.*\n +62 +\\S*app\\.hip:${lineOf('CONFLICTING')} +tile\\[32`),
  );
  expect(stderr).toMatch(/ 128 floating-point operations\n[^]*\nProfiled 1 launch of 1 kernel\.\n$/);
});

it('shows instructions where there is no -g', async () => {
  const { stderr } = succeeded(await hipxOnGpu(['profile'], [await compile(demoSource)]));
  expect(stderr).toMatch(/^ +8 +\d+% +\d% +scale\+0x0 +s_\w+/m);
  expect(stderr).toContain('Compile with -g');
});

it('names what it left out', async () => {
  const { stderr } = succeeded(await runApp(['profile'], ['fill', 'vanish']));
  expect(stderr).toMatch(
    /Profiled 0 launches of 0 kernels\.\nLeft out: 1 launch of fill\(int\*, int\): process \d+ ended before/,
  );
});

it('writes a file that callgrind_annotate reads', async () => {
  const cwd = scratchDir();
  succeeded(await runApp(['profile', '-f', 'callgrind', '-o', 'out'], ['profiled', 'mixed'], { cwd }));
  const { stdout, stderr } = succeeded(
    await run(
      'callgrind_annotate',
      ['--auto=yes', '--show=bankConflicts,flops', '--show-percs=no', '--threshold=100', 'out'],
      { cwd },
    ),
  );
  expect(stderr).toBe('');
  expect(stdout).toMatch(/^ *62 +128 +PROGRAM TOTALS/m);
  expect(stdout).toMatch(/^ *62 +128 +\S*app\.hip:profiled\(float\*, float\)/m);
  expect(stdout).toMatch(/^ *62 +128 +tile.*CONFLICTING$/m);
});

it('writes coverage that genhtml reads', async () => {
  const cwd = scratchDir();
  succeeded(await runApp(['profile', '-f', 'lcov', '-o', 'out.info'], ['profiled', 'fill', 'fill'], { cwd }));
  const record = readFileSync(join(cwd, 'out.info'), 'utf8')
    .split('end_of_record')
    .find((each) => each.includes(`SF:${appSource}\n`));
  for (const [word, threads] of Object.entries({ STRIDED: 64, FILL: 10, UNUSED: 0 }))
    expect(record).toContain(`DA:${lineOf(word)},${threads}\n`);
  const { stdout } = succeeded(
    await run('genhtml', ['--no-function-coverage', '-o', 'html', 'out.info'], { cwd }),
  );
  expect(stdout).toMatch(/lines\.+: \d\d?\.\d% \(\d+ of \d+ lines\)/);
});

it('keeps the lines of a kernel that also ran without -g', async () => {
  const programs = [
    await compile(demoSource, { optimize: 2 }),
    await compile(demoSource, { optimize: 2, flags: ['-gline-tables-only'] }),
  ];
  const { stdout } = succeeded(
    await hipxOnGpu(['profile', '-f', 'lcov', '-o', '-'], ['sh', '-c', programs.join('; ')]),
  );
  expect(stdout).toContain(`SF:${demoSource}\n`);
});

it('does not blame a lack of -g for the lack of coverage when nothing was counted', async () => {
  const { stderr } = succeeded(await runApp(['profile', '-f', 'lcov', '-o', '-'], ['fill', 'vanish']));
  expect(stderr).toMatch(/no launch was counted, so there is no coverage\n$/);
});

it('refuses an output that it cannot write before it starts the program', async () => {
  const result = await runApp(['profile', '-o', join(scratchDir(), 'missing/out')], ['fill']);
  expect(result).toMatchObject({ status: 125, stdout: '' });
  expect(result.stderr).toMatch(/^hipx: cannot write .*missing\/out: ENOENT/);
});
