// Many threads, forks and calls: none is lost or doubled, nothing hangs, and memory stays flat.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { beforeEach, describe, expect, it } from 'vitest';

import { findProgram } from '../../../sdk/ts/setup/programs.js';
import {
  compile,
  hipx,
  hipxOnGpu,
  needsInstalledRelease,
  ownAqlprofileDir,
  packageRoot,
  release,
  run,
  type RunResult,
  scratchFile,
  succeeded,
} from '../../support/index.js';
import { linkedProgram } from './programs.js';

const BUILD_TIME_LIMIT_MS = 900_000;

// stress.cpp checks its own C++ hooks. This tool counts the same calls, while it too adds and removes hooks.
const CHURNING_TOOL = `
  import { observe, onEnter, onExit, onFinish } from 'hipx';
  let [entered, exited, observed] = [0, 0, 0];
  onEnter('hipGetErrorName', () => {
    if (++entered % 50 > 0) return;
    const passing = onExit('hipGetError*', () => passing.remove());
  });
  onExit('hipGetErrorName', () => void exited++);
  observe('hipGetErrorName', () => void observed++);
  onFinish(() => console.log('seen', entered, exited, observed));
`;

function expectEveryCallSeen(result: RunResult): void {
  const { stdout, stderr } = succeeded(result);
  const made = /^made ([1-9]\d+)\n/.exec(stdout)?.[1];
  expect({ stdout, stderr }).toEqual({ stdout: `made ${made}\nseen ${made} ${made} ${made}\n`, stderr: '' });
}

function stressProgram(flags: readonly string[] = []): Promise<string> {
  return compile('session/stress.cpp', { link: ['hipx', 'hip'], flags, optimize: 1 });
}

it.each([
  ['16 threads call while hooks are added and removed', ['churn', '100']],
  ['1,000 short-lived threads', ['short-threads']],
  ['100 forks under load', ['forks']],
])('%s', async (_, args) => {
  const program = await stressProgram();
  expect(succeeded(await run(program, args)).stderr).toBe('');
  expectEveryCallSeen(await hipx(['run', scratchFile('tool.ts', CHURNING_TOOL), '--', program, ...args]));
});

it('a child that is forked while the tools still load goes on, and says so', async () => {
  const tool = await compile('session/forks_while_loading.cpp', { kind: 'library', link: ['hip'] });
  const { stderr } = succeeded(await hipx(['run', tool, '--', await stressProgram(), 'short-threads']));
  expect(stderr).toMatch(
    /^hipx: process \d+ was forked while another thread was loading the tools.*\nchild: 0\n$/,
  );
});

it('memory is flat over 10 million calls, in the program and in Node', async () => {
  const tool = `import { observe, onFinish } from 'hipx';
    let [calls, early] = [0, 0];
    observe('hipGetErrorName', () => { if (++calls === 2e6) early = process.memoryUsage.rss(); });
    onFinish(() => console.log('seen', calls, 'grew', Math.max(0, process.memoryUsage.rss() - early) >> 20));`;
  const { stdout } = succeeded(
    await hipx(['run', scratchFile('tool.ts', tool), '--', await stressProgram(), 'ten-million'], {
      timeout: 150_000,
    }),
  );
  const [, grownMiB] = /^made 10000000\nseen 10000000 grew (\d+)\n$/.exec(stdout) ?? [];
  // Dead batches wait for the garbage collector. Keeping 8 bytes a call would be more.
  expect(Number(grownMiB)).toBeLessThan(60);
});

it('two threads whose kernels wait for each other, with hooks on both', async () => {
  const tool = `import { onActivity, onEnter, onExit, onFinish } from 'hipx';
    const threads = new Map<number, number>();
    let kernels = 0;
    for (const on of [onEnter, onExit]) {
      on(['hipLaunchKernel', 'hipStreamSynchronize'], (_, { thread }) => {
        threads.set(thread, (threads.get(thread) ?? 0) + 1);
      });
    }
    onActivity(({ kind }) => { if (kind === 'kernel') kernels++; });
    onFinish(() => console.log(...threads.values(), kernels));`;
  const result = await hipxOnGpu(
    ['run', scratchFile('tool.ts', tool)],
    [await linkedProgram(), 'meeting', '5'],
  );
  expect([result.status, result.stdout, result.stderr]).toEqual([0, '20 20 10\n', '']);
});

it('hooks that wait for such kernels, one beneath the other, are reported and given up', async () => {
  const tool = `import { hip, onExit } from 'hipx';
    let launches = 0;
    onExit('hipLaunchKernel', ({ stream }) => {
      const isFirst = ++launches === 1;
      do hip.hipStreamSynchronize(stream); while (isFirst);
    });`;
  const command = [await linkedProgram(), 'meeting', '2'];
  const result = await hipxOnGpu(['run', scratchFile('tool.ts', tool)], command, {
    env: { HIPX_HOOK_TIMEOUT: '1' },
  });
  expect(result.status).toBe(0);
  expect(result.stderr).toMatch(
    /tool.ts:3:\d+: the onExit\(hipLaunchKernel\) hook has not returned after 1 s/,
  );
});

describe.each(['thread', 'address'])('under -fsanitize=%s', (sanitizer) => {
  /** Kept with the build, where only what has changed is compiled again. Gives the library's folder. */
  async function buildLibrary(): Promise<string> {
    const dir = join(release.build.dir, `sanitize-${sanitizer}`);
    const settings = {
      HIPX_SANITIZE: sanitizer,
      HIPX_BUILD_VGPU: 'OFF',
      HIPX_ROCM_INCLUDE_DIR: release.includeDir,
      HIPX_GENERATED_DIR: release.build.generatedDir,
      CMAKE_CXX_COMPILER_LAUNCHER: findProgram('ccache') ?? '',
    };
    if (!existsSync(join(dir, 'prefix/lib/libhipx_sdk.so'))) {
      const definitions = Object.entries(settings).map(([name, value]) => `-D${name}=${value}`);
      const generator = findProgram('ninja') ? ['-GNinja'] : [];
      succeeded(await run('cmake', ['-S', packageRoot, '-B', dir, ...generator, ...definitions]));
    }
    succeeded(await run('cmake', ['--build', dir, '--parallel', '2'], { timeout: BUILD_TIME_LIMIT_MS }));
    return join(dir, 'prefix/lib');
  }

  beforeEach(async (context) => {
    needsInstalledRelease(context, "the compiler's sanitizers belong to this machine's glibc");
    // Older sanitizers cannot start with the address randomisation of newer kernels.
    const isRefused = (await run('setarch', ['-R', 'true'])).status !== 0;
    context.skip(isRefused, "`setarch -R` is refused here, as by Docker's default seccomp profile");
  });

  it('threads and changing hooks are clean', { timeout: BUILD_TIME_LIMIT_MS }, async () => {
    const program = await stressProgram([`-fsanitize=${sanitizer}`]);
    const env = { LD_LIBRARY_PATH: await buildLibrary(), HIPX_TOOLS: scratchFile('tool.ts', CHURNING_TOOL) };
    expect((await run('ldd', [program], { env })).stdout).toContain(
      `sanitize-${sanitizer}/prefix/lib/libhipx_sdk.so`,
    );
    for (const args of [['churn', '50'], ['short-threads']]) {
      expectEveryCallSeen(await run('setarch', ['-R', program, ...args], { env }));
    }
  });

  it('launches, activity, snapshots and counters are clean', { timeout: BUILD_TIME_LIMIT_MS }, async () => {
    const flags = [`-fsanitize=${sanitizer}`];
    const program = await compile('gpu/activity/every_feature.hip', {
      link: ['hipx', 'hip'],
      flags,
      optimize: 1,
    });
    // The virtual GPU is ordered by doorbells and signals, in code that is not instrumented.
    const env = {
      LD_LIBRARY_PATH: `${await buildLibrary()}:${ownAqlprofileDir}`,
      TSAN_OPTIONS: `suppressions=${scratchFile('suppressions', 'race:libhipx_vgpu.so\n')}`,
      // The virtual GPU is preloaded, and HIP and ROCr leak.
      ASAN_OPTIONS: 'verify_asan_link_order=0:detect_leaks=0',
    };
    expect(await run('setarch', ['-R', program], { vgpu: 1, env })).toMatchObject({
      status: 0,
      stdout: '192 snapshots, 192 counted\n',
      stderr: '',
    });
    const faulty = await run('setarch', ['-R', program, 'faulty'], { vgpu: 1, env });
    expect(faulty.stderr).toMatch(
      sanitizer === 'thread' ? /data race[^]*unguardedCount/ : /heap-use-after-free/,
    );
  });
});
