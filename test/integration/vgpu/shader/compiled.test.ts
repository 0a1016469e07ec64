// What the compiler emits for ordinary kernels: clang 15 on the installed release, clang 19 on the others.
import { beforeEach, describe, expect, it } from 'vitest';
import {
  compile,
  type CompileOptions,
  needsInstalledRelease,
  needsVirtualGpu,
  run,
  type RunResult,
} from '../../../support/index.js';

const PASSED = { status: 0, stdout: 'ok\n' };

async function runCase(file: string, options: CompileOptions, name: string, env = {}): Promise<RunResult> {
  return run(await compile(`vgpu/shader/${file}`, options), [name], { vgpu: 1, env });
}

beforeEach((context) => {
  needsVirtualGpu(context);
});

describe.for([0, 1, 2, 3] as const)('a kernel compiled with -O%i', (optimize) => {
  const arithmetic = { optimize, flags: ['-ffp-contract=off', '-fwrapv'] };

  beforeEach((context) => {
    if (optimize === 1 || optimize === 2) needsInstalledRelease(context, '-O0 and -O3 stand for the rest');
  });

  it.for(['integers', 'floats', 'maths', 'control'])('agrees with the host on %s', async (name) => {
    expect(await runCase('arithmetic.hip', arithmetic, name)).toMatchObject(PASSED);
  });

  it.for([
    ['exchanges values between lanes and through LDS', 'lanes'],
    ['has atomics that are atomic against other threads and the host', 'atomics'],
    ['makes progress when waves or groups spin for each other', 'spinning'],
    ['makes progress when it spins for a kernel on another queue', 'queues'],
    ['synchronises a cooperative grid', 'grid-sync'],
  ] as const)('%s', async ([, name]) => {
    expect(await runCase('cooperation.hip', { optimize }, name)).toMatchObject(PASSED);
  });

  it('allocates and prints', async () => {
    const stdout = 'last 81 2.50\nlast 81 2.50\nok\n';
    expect(await runCase('cooperation.hip', { optimize }, 'heap')).toMatchObject({ status: 0, stdout });
  });

  it('reports a failed assertion, and is named', async () => {
    const { status, stdout, stderr } = await runCase('cooperation.hip', { optimize }, 'assert');
    expect(stdout + stderr).toContain("answer == 42' failed");
    expect(stderr).toMatch(/trap 2: `s_trap 2` at \S+ in kernel .*insist\(int\)/);
    expect(status).not.toBe(0);
  });
});

it.for(['1', '0'])("the runtimes' own kernels fill and copy, with HSA_ENABLE_SDMA=%s", async (sdma) => {
  expect(await runCase('blits.hip', {}, 'blits', { HSA_ENABLE_SDMA: sdma })).toMatchObject(PASSED);
});

describe("AMD's libraries", () => {
  beforeEach((context) => {
    needsInstalledRelease(context, 'they are installed for one release');
  });

  it.for(['reduce', 'scan', 'sort'])("rocPRIM's %s agrees with the standard library", async (name) => {
    expect(await runCase('rocprim.hip', {}, name)).toMatchObject(PASSED);
  });

  it.for(['philox', 'xorwow', 'mrg32k3a', 'sobol'])(
    "librocrand's %s agrees with the host's",
    async (name) => {
      expect(await runCase('rocrand.hip', { libraries: ['rocrand'] }, name)).toMatchObject(PASSED);
    },
  );
});
