// What counting needs of the installation and of the kernel driver.
import { cpSync, existsSync, symlinkSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';

import { beforeEach, describe, expect, it, type TestContext } from 'vitest';

import {
  AQLPROFILE,
  compile,
  gpu,
  needsVirtualGpu,
  ownAqlprofileDir,
  release,
  scratchDir,
  sdkLibrary,
  succeeded,
} from '../../../support/index.js';
import { linkedCase } from './support.js';

const { EALREADY, EBUSY, EOPNOTSUPP, EPERM } = constants.errno;

/** Counts a kernel's waves, and gives what was said meanwhile. */
async function count(env: NodeJS.ProcessEnv, vgpu = 1): Promise<string[]> {
  const { stdout, stderr } = succeeded(await linkedCase(['print', 'SQ_WAVES'], { env, vgpu }));
  expect(stdout).toBe('SQ_WAVES 10\n');
  return stderr.split('\n').filter(Boolean);
}

beforeEach((context: TestContext) => {
  needsVirtualGpu(context);
});

it('finds the table of counters when libhipx_sdk is loaded through a link', async () => {
  const link = join(scratchDir(), 'libhipx_sdk.so');
  symlinkSync(sdkLibrary, link);
  expect(await count({ LD_PRELOAD: link })).toEqual([]);
});

describe('aqlprofile', () => {
  beforeEach((context: TestContext) => {
    if (existsSync(join(release.libDir, AQLPROFILE))) context.skip("this release has AMD's aqlprofile");
  });

  function versionedOnly(): string {
    const folder = scratchDir();
    cpSync(join(ownAqlprofileDir, AQLPROFILE), join(folder, `${AQLPROFILE}.1`));
    return folder;
  }

  it('is found by its versioned name on the library path', async () => {
    expect(await count({ LD_LIBRARY_PATH: versionedOnly(), HIPX_VGPU_OWN_AQLPROFILE: '1' })).toEqual([]);
  });

  it("is found by its versioned name beside ROCr, as in pip's wheels", async () => {
    const runtime = join(versionedOnly(), 'libhsa-runtime64.so.1');
    cpSync(join(release.libDir, 'libhsa-runtime64.so.1'), runtime, { dereference: true });
    expect(await count({ LD_LIBRARY_PATH: '', LD_PRELOAD: runtime, HIPX_VGPU_OWN_AQLPROFILE: '1' })).toEqual(
      [],
    );
  });

  it("is not called missing when the virtual GPU's own is only off the library path", async () => {
    const { stdout } = await linkedCase(['print', 'SQ_WAVES'], { env: { LD_LIBRARY_PATH: '' } });
    expect(stdout).toContain(`has its own in ${ownAqlprofileDir}, which must be in LD_LIBRARY_PATH`);
    expect(stdout).not.toContain('install');
  });
});

describe("the driver's profiler lock", () => {
  const hasLimiter = gpu.gfx === 'gfx942';

  async function onLinuxDriver(settings: Record<string, number>): Promise<string[]> {
    const driver = await compile('gpu/activity/profiler_driver.c', { kind: 'library', libraries: ['dl'] });
    const values = Object.entries({ PROFILER_VERSION: 1, ...settings }).map(
      ([name, value]) => [name, String(value)] as const,
    );
    return count({ ...Object.fromEntries(values), LD_PRELOAD: driver });
  }
  const aboutLock = (lines: string[]): string[] => lines.filter((line) => !line.startsWith('driver: limit'));
  const warning = (reason: string): unknown =>
    expect.stringMatching(`^hipx: cannot lock the ${gpu.gfx} .*may be wrong: .*${reason}`);

  it("is taken from AMD's driver, for only the GPU that counts", async () => {
    const lines = await count({ HIPX_VGPU_LOG: '1' }, 2);
    expect(lines.filter((line) => /\block\b/.test(line))).toEqual([
      'hipx: virtual GPU: profiler lock taken on GPU 0',
    ]);
  });

  it("is taken from Linux's driver, whose request is laid out differently, and the limiter is turned off", async () => {
    expect(await onLinuxDriver({})).toEqual([
      'driver: lock=1 count=1',
      ...(hasLimiter ? ['driver: limit=0'] : []),
    ]);
  });

  it.for([
    [
      'the process has it already',
      { LOCK_ERROR: EALREADY, LIMITER_ERROR: EOPNOTSUPP },
      ['driver: lock=1 count=1'],
    ],
    ['another process has it', { LOCK_ERROR: EBUSY }, ['driver: lock=1 count=1', warning('another process')]],
    [
      'the user may only have the clock kept running',
      { LOCK_ERROR: EPERM, PROFILER_VERSION: 2 },
      ['driver: lock=1 count=1', 'driver: lock=0 count=1', warning('CAP_PERFMON')],
    ],
    ['the driver has none', { PROFILER_VERSION: 0 }, [warning('no such lock')]],
  ] as const)('does not stop the counting when %s', async ([, settings, said]) => {
    expect(aboutLock(await onLinuxDriver(settings))).toEqual(said);
  });

  it('comes with a warning if the limiter of an MI300 stays on', async (context) => {
    if (!hasLimiter) context.skip(`${gpu.gfx} has no limiter`);
    expect((await onLinuxDriver({ LIMITER_ERROR: EPERM })).at(-1)).toMatch(
      /^hipx: cannot turn off the peak-TOPS limiter/,
    );
  });
});
