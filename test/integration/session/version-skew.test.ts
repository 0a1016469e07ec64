// A build on a runtime that is not its own.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, it, type TestContext } from 'vitest';

import {
  compile,
  findRelease,
  release,
  type Release,
  run,
  runsOnInstalledRelease,
  scratchDir,
  succeeded,
} from '../../support/index.js';
import { counterTool, counting, countsIn, hsaOnlyProgram } from './programs.js';

const UNKNOWN_TABLE = /^hipx: some device work is not seen: HSA's table is laid out otherwise .*\n$/;
const HSA_CALLS = { hsa_init: 1, hsa_queue_create: 1, hsa_signal_destroy: 1, hsa_shut_down: 1 };

/** HSA's tables have only grown at their end since their major version 2. */
const hasGrowingTables = (of: Release): boolean => of.atLeast('5.7');

describe.each(['early', 'late'])('tables next to a guard page, with hipx arriving %s', (arrival) => {
  async function stubOffsets(): Promise<string[]> {
    const { stdout } = succeeded(await run('nm', ['-D', join(release.libDir, 'libhsa-runtime64.so')]));
    return ['hsa_system_get_info', 'hsa_amd_memory_pool_free'].map(
      (name) => new RegExp(`^(\\w+) T ${name}@`, 'm').exec(stdout)?.[1] ?? '',
    );
  }

  it.each(['shorter', 'longer', 'other-major'])(
    '%s: calls are seen, and unknown slots are left alone',
    async (change) => {
      const way = arrival === 'late' && {
        LD_PRELOAD: undefined,
        HIPX_TOOLS: undefined,
        OPEN_FIRST: await counterTool(),
      };
      const env = { ...(await counting({ ...HSA_CALLS, packets: 1 })), ...way };
      const result = await run(await hsaOnlyProgram(), ['1', change, ...(await stubOffsets())], {
        vgpu: 1,
        env,
      });
      const isUsable = change === 'longer' && hasGrowingTables(release);
      expect(countsIn(result)).toEqual({ ...HSA_CALLS, packets: isUsable ? 1 : 0 });
      expect(result.stderr).toMatch(isUsable ? /^$/ : UNKNOWN_TABLE);
    },
  );
});

/** The release under test and the installed one, which is the only other that is sure to be there. */
describe.each(['the installed build on this runtime', 'this build on the installed runtime'])(
  '%s',
  (pairing) => {
    function pair(context: TestContext): { runtime: Release; library: string; built: Release } {
      context.skip(
        !release.loader,
        'the installed release: it is paired with each of the others in their runs',
      );
      const installed = findRelease('installed');
      const [build, runtime] = pairing.startsWith('the installed')
        ? [installed, release]
        : [release, installed];
      if (runtime === installed) runsOnInstalledRelease(context);
      return { runtime, library: join(build.build.prefix, 'lib/libhipx_sdk.so'), built: build };
    }

    it.for([
      ['HIP is hooked', { HOOK: 'hipMalloc' }, 'installed'],
      ['only HSA is hooked, and the file name tells no version', { HOOK: 'hsa_init' }, 'copied'],
      ['nothing is hooked', { HIPX_TOOLS: undefined }, 'installed'],
      ['nothing is hooked, and the file name tells no version', { HIPX_TOOLS: undefined }, 'copied'],
    ] as const)('warns once when %s', async ([, hooks, file], context) => {
      const { runtime, library, built } = pair(context);
      const { major, minor } = runtime.version;
      const installedHip = join(runtime.libDir, `libamdhip64.so.${major}`);
      const HIP = file === 'copied' ? join(scratchDir(), 'libamdhip64.so') : installedHip;
      if (file === 'copied') copyFileSync(installedHip, HIP);
      const env = { ...(await counting({ hipMalloc: 1, hsa_init: 1 })), LD_PRELOAD: library, HIP, ...hooks };
      const result = await run(await compile('session/loading.c', { release: runtime }), ['by-symbol'], {
        vgpu: 1,
        env,
      });

      const calls = Object.values(countsIn(result)).reduce((sum, count) => sum + count, 0);
      const builtFor = `built for HIP ${built.version.major}\\.${built.version.minor}`;
      if (major === built.version.major) {
        const warning = `^hipx: this hipx was ${builtFor} and the program runs HIP ${major}\\.${minor}, .*\n$`;
        expect(result.stderr).toMatch(new RegExp(minor === built.version.minor ? '^$' : warning));
        expect(calls).toBe('HOOK' in hooks ? 1 : 0);
      } else {
        const warning = `^hipx: \\S+ is HIP ${major}, but this hipx was ${builtFor}, .*hipx build --rocm.*\n$`;
        expect(result.stderr).toMatch(new RegExp(warning));
        expect(calls).toBe(0);
      }
    });

    it.for(['early', 'late'])("sees a plain HSA program's calls, arriving %s", async (arrival, context) => {
      const { runtime, library, built } = pair(context);
      const program = await hsaOnlyProgram(runtime);
      const way =
        arrival === 'late' ? { LD_PRELOAD: undefined, OPEN_FIRST: library } : { LD_PRELOAD: library };
      const env = { ...(await counting({ ...HSA_CALLS, packets: 1 })), ...way };
      const result = await run(program, ['1'], { vgpu: 1, env });
      const isUsable = hasGrowingTables(built) && hasGrowingTables(runtime);
      expect(countsIn(result)).toEqual({ ...HSA_CALLS, packets: isUsable ? 1 : 0 });
      expect(result.stderr).toMatch(isUsable ? /^$/ : UNKNOWN_TABLE);
    });
  },
);
