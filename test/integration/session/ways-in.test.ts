// Each call is seen exactly once, however the program reaches the runtimes and however hipx arrives.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, it } from 'vitest';

import {
  type CompileOptions,
  foreignCommand,
  programsDir,
  release,
  run,
  scratchDir,
  sdkLibrary,
  skipBefore,
} from '../../support/index.js';
import {
  counterTool,
  counting,
  countsIn,
  extensionLibrary,
  hipLibrary,
  hsaOnlyProgram,
  linkedProgram,
  loadingProgram,
  wheel,
} from './programs.js';

type Counts = Record<string, number>;

const ONE_KERNEL: Counts = {
  __hipRegisterFatBinary: 1,
  hipMalloc: 1,
  hipLaunchKernel: 1,
  hsa_init: 1,
  hsa_status_string: 1,
};

async function expectCounts(
  [program, ...args]: readonly [string, ...string[]],
  expected: Counts,
  env: NodeJS.ProcessEnv = {},
): Promise<string> {
  const result = await run(program, args, {
    vgpu: 1,
    env: { ...(await counting(expected)), ...env },
    cwd: scratchDir(),
  });
  expect(countsIn(result)).toEqual(expected);
  expect(result.stderr).toBe('');
  return result.stdout;
}

const NOT_PRELOADED = { LD_PRELOAD: undefined, HIPX_TOOLS: undefined };

describe('a linked runtime', () => {
  it.each<[string, CompileOptions]>([
    ['PIE, bound lazily', { linkFlags: ['-Wl,-z,lazy,-z,norelro'] }],
    ['-fno-plt with full RELRO', { flags: ['-fno-plt'], linkFlags: ['-Wl,-z,now,-z,relro'] }],
    ['not PIE', { flags: ['-fno-pie'], linkFlags: ['-no-pie'] }],
    ['not PIE, with full RELRO', { flags: ['-fno-pie'], linkFlags: ['-no-pie', '-Wl,-z,now,-z,relro'] }],
  ])('%s', async (_, options) => {
    await expectCounts([await linkedProgram(options), 'plain'], { ...ONE_KERNEL, hipGetDevice: 1 });
  });

  it('with hipx linked last', async () => {
    const linkFlags = ['-Wl,--no-as-needed', hipLibrary, await counterTool()];
    await expectCounts([await linkedProgram({ linkFlags }), 'plain'], ONE_KERNEL, NOT_PRELOADED);
  });

  it('in a program that is built with -pg, but for the early calls that it warns of', async () => {
    const options = { vgpu: 1, env: await counting(ONE_KERNEL), cwd: scratchDir() };
    const result = await run(await linkedProgram({ flags: ['-pg'] }), ['plain'], options);
    expect(countsIn(result)).toEqual({ ...ONE_KERNEL, __hipRegisterFatBinary: 0 });
    expect(result.stderr).toMatch(/^hipx: the program was linked with -pg, so \S+libkernel.so registered/);
  });

  it('HSA alone, across a restart', async () => {
    await expectCounts([await hsaOnlyProgram(), '2'], {
      hsa_init: 2,
      hsa_queue_create: 2,
      hsa_shut_down: 2,
      packets: 2,
    });
  });
});

describe.each(['preloaded', 'opened first'])('a runtime that is opened, with hipx %s', (arrival) => {
  async function expectLoading(args: readonly string[], expected: Counts): Promise<void> {
    const libraries = { HIP: hipLibrary, EXTENSION: await extensionLibrary() };
    const env = arrival === 'preloaded' ? {} : { ...NOT_PRELOADED, OPEN_FIRST: await counterTool() };
    await expectCounts([await loadingProgram(), ...args], expected, { ...libraries, ...env });
  }

  it('through an extension and its kernel library', () => expectLoading(['chain'], ONE_KERNEL));

  it('with RTLD_DEEPBIND', () =>
    expectLoading(['deep-bind'], { __hipRegisterFatBinary: 1, hipGetErrorName: 1 }));

  it('by eight threads at once', () =>
    expectLoading(['racing'], { __hipRegisterFatBinary: 1, hipGetErrorName: 8 }));

  it('and closed, three times', () => expectLoading(['reopening', '3'], { hipGetErrorName: 3 }));

  it('and searched by dlsym', () => expectLoading(['by-symbol'], { hipMalloc: 1, hipFree: 1 }));

  it('and searched by hipGetProcAddress', async (context) => {
    skipBefore(context, '6.2', 'there is no hipGetProcAddress');
    const { major, minor } = release.version;
    await expectLoading(['by-symbol', String(major * 100 + minor)], {
      hipGetProcAddress: 1,
      hipMalloc: 1,
      hipFree: 1,
    });
  });
});

describe('Python', () => {
  const python = (...args: string[]): [string, ...string[]] => [
    ...foreignCommand('python3'),
    join(programsDir, 'session/loading.py'),
    ...args,
  ];

  it('keeps the HIP that a wheel brings, whose first fat binary is seen', async () => {
    const { extension, hip } = await wheel();
    expect((await expectCounts(python('extension', extension), ONE_KERNEL)).split('\n')[0]).toBe(hip);
  });

  it('calls HIP by ctypes', async () => {
    await expectCounts(python('ctypes', hipLibrary), { hipMalloc: 1, hsa_init: 1 });
  });
});

describe('hipx arriving late', () => {
  it('sees a running HIP; from 6.1 also through pointers that were copied earlier', async () => {
    const expected = {
      hipMalloc: 1,
      hipLaunchKernel: 1,
      hsa_status_string: 1,
      hipGetDeviceCount: release.atLeast('6.1') ? 1 : 0,
    };
    const env = { ...NOT_PRELOADED, EXTENSION: await extensionLibrary() };
    await expectCounts([await loadingProgram(), 'late', await counterTool()], expected, env);
  });

  it('amid calls, sees a new queue, and says once that it misses those that were there before', async () => {
    const env = { ...NOT_PRELOADED, COUNT: 'kernels', EXTENSION: await extensionLibrary() };
    const result = await run(await loadingProgram(), ['late', await counterTool()], { vgpu: 1, env });
    expect(countsIn(result)).toEqual({ kernels: 1 });
    expect(result.stderr).toMatch(
      /^hipx: onPacket gets no packets in a queue from before hipx arrived; .*\n$/,
    );
  });

  it('sees HSA through its table, across a restart', async () => {
    const expected = { hsa_init: 2, hsa_queue_create: 2, hsa_shut_down: 2, packets: 2 };
    await expectCounts([await hsaOnlyProgram(), '2'], expected, {
      ...NOT_PRELOADED,
      OPEN_FIRST: await counterTool(),
    });
  });

  it('in the same dlopen as HIP, which is listed first', async () => {
    const linkFlags = ['-Wl,--no-as-needed', hipLibrary, await counterTool()];
    const env = { ...NOT_PRELOADED, EXTENSION: await extensionLibrary({ linkFlags }) };
    await expectCounts([await loadingProgram(), 'chain'], ONE_KERNEL, env);
  });

  it('by HSA_TOOLS_LIB, and sees the queues', async () => {
    const expected = { hsa_queue_create: 1, hsa_shut_down: 1, packets: 1 };
    await expectCounts([await hsaOnlyProgram(), '1'], expected, {
      LD_PRELOAD: undefined,
      HSA_TOOLS_LIB: sdkLibrary,
    });
  });
});

describe('what cannot be hooked is named:', () => {
  async function warningsOf(
    args: readonly string[],
    calls: number,
    more: NodeJS.ProcessEnv = {},
  ): Promise<string> {
    const env = { ...(await counting({ hipGetErrorName: calls })), HIP: hipLibrary, ...more };
    const result = await run(await loadingProgram(), args, { env });
    expect(countsIn(result).hipGetErrorName ?? 0).toBe(calls);
    return result.stderr;
  }

  it('a second copy of HIP', async () => {
    const { hip } = await wheel();
    expect(await warningsOf(['each', hipLibrary, hip], 1)).toBe(
      `hipx: ${hip} is a second copy of ${hipLibrary}; calls of the second are not seen\n`,
    );
  });

  it('a second copy of hipx', async () => {
    const copy = join(scratchDir(), 'libhipx_sdk.so');
    copyFileSync(sdkLibrary, copy);
    expect(await warningsOf(['each', hipLibrary], 1, { LD_PRELOAD: `${sdkLibrary}:${copy}` })).toBe(
      `hipx: ${copy} is a second copy of ${sdkLibrary}, and stays idle\n`,
    );
  });

  it('HIP under dlmopen', async () => {
    // The new namespace does not inherit the program's RPATH.
    const warnings = await warningsOf(['dlmopen'], 0, { LD_LIBRARY_PATH: release.libDir });
    expect(warnings).toMatch(/^hipx: \S+libamdhip64\S+ was loaded by dlmopen, so its calls were not seen/);
  });
});
