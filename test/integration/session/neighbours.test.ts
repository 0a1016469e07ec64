// hipx beside other tools, each of which must see what it sees alone.
import { describe, expect, it } from 'vitest';

import {
  compile,
  compileText,
  hipxOnGpu,
  needsInstalledRelease,
  run,
  type RunResult,
  sdkLibrary,
} from '../../support/index.js';
import { counterTool, counting, countsIn, hsaTableFlags, linkedProgram } from './programs.js';
import { lifecycleProgram, lines, probeTool } from './support.js';

const EXPECTED = { hipMalloc: 1, hipLaunchKernel: 1, hsa_status_string: 1 };

async function runCounting(mode: string, env: NodeJS.ProcessEnv = {}): Promise<RunResult> {
  const result = await run(await linkedProgram(), [mode], {
    vgpu: 1,
    env: { ...(await counting(EXPECTED)), ...env },
  });
  expect(countsIn(result)).toMatchObject(EXPECTED);
  return result;
}

describe.each([
  ['makes intercept queues', {}],
  ['wraps hsa_queue_create', { ONLY_WRAP: '1' }],
])('another HSA tool that %s', (_, mode) => {
  const COUNT = 'hipMalloc hipLaunchKernel hsa_status_string hsa_queue_create kernels';

  it.each(['preloaded', 'named before it', 'named after it'])('works with hipx %s', async (arrival) => {
    const tool = await compile('session/hsa_tool.cpp', { kind: 'library', flags: hsaTableFlags() });
    const alone = await run(await linkedProgram(), ['plain'], {
      vgpu: 1,
      env: { ...mode, HSA_TOOLS_LIB: tool },
    });
    const [, queues, kernels] =
      /^other tool: ([1-9]\d*) queues, (\d+) kernels, 1 strings\n$/.exec(alone.stderr) ?? [];

    const order = arrival === 'named before it' ? [sdkLibrary, tool] : [tool, sdkLibrary];
    const way =
      arrival === 'preloaded'
        ? { HSA_TOOLS_LIB: tool }
        : { LD_PRELOAD: undefined, HSA_TOOLS_LIB: order.join(' ') };
    const env = { ...(await counting({})), ...mode, ...way, COUNT };
    const both = await run(await linkedProgram(), ['plain'], { vgpu: 1, env });
    const counts = countsIn(both);
    expect(counts).toMatchObject({ hipLaunchKernel: 1, hsa_status_string: 1 });
    expect(both.stderr).toContain(alone.stderr);
    if (arrival === 'preloaded') expect(counts.hsa_queue_create).toBe(Number(queues));

    // A tool that came first has copied the slots, and may make its queues past hipx.
    if (arrival === 'named after it' && counts.kernels === 0) {
      expect(both.stderr).toMatch(/hipx: (some device work is not seen|onPacket gets no packets in a queue)/);
    } else {
      expect(both.stderr).toBe(alone.stderr);
      expect(counts.kernels).toBeGreaterThanOrEqual(Math.max(1, Number(kernels)));
    }
  });
});

it.each(['before', 'after'])("someone else's LD_PRELOAD wrapper, %s hipx", async (place) => {
  const wrapper = await compile('session/wrapper.c', { kind: 'library' });
  const order = place === 'before' ? [wrapper, sdkLibrary] : [sdkLibrary, wrapper];
  const { stdout } = await runCounting('plain', { LD_PRELOAD: order.join(':') });
  expect(stdout.match(/wrapper: hipMalloc/g)).toHaveLength(1);
});

it("HIP's own tracer callback", async () => {
  expect((await runCounting('traced')).stdout).toContain('traced 1\n');
});

it('a runtime that loads no HSA tool, as under rocprofiler', async () => {
  const program = await linkedProgram({ linkFlags: ['-Wl,--export-dynamic-symbol=rocprofiler_configure'] });
  const env = { ...(await counting({ ...EXPECTED, kernels: 1 })), HSA_TOOLS_LIB: sdkLibrary };
  const counts = countsIn(await run(program, ['without-tools-variable'], { vgpu: 1, env }));
  expect(counts).toMatchObject(EXPECTED);
  expect(counts.kernels).toBeGreaterThan(0);
});

it('gdb, with a breakpoint in HIP', async () => {
  const script = [
    'set startup-with-shell off',
    'set breakpoint pending on',
    'set print thread-events off', // they would land in the middle of the program's lines
    'break hipMalloc',
    'run',
    'backtrace',
    'continue',
  ];
  const gdb = ['gdb', '-nx', '-batch', '-return-child-result', ...script.flatMap((line) => ['-ex', line])];
  const env = { COUNT: Object.keys(EXPECTED).join(' '), DEBUGINFOD_URLS: '' };
  const result = await hipxOnGpu(
    ['run', await counterTool()],
    [...gdb, '--args', await linkedProgram(), 'plain'],
    { env },
  );
  expect(countsIn(result)).toEqual(EXPECTED);
  expect(result.stdout).toMatch(/Breakpoint 1[.\d]*, .*hipMalloc[^]*in runKernel[^]*in plain/);
});

it("a library that starts before libc, as Valgrind's does", async () => {
  const early = await compileText('early.c', 'int unused;', {
    kind: 'library',
    linkFlags: ['-Wl,-z,initfirst'],
  });
  const preloadFirst = ['sh', '-c', 'LD_PRELOAD=$0:$LD_PRELOAD exec "$@"', early];
  const result = await hipxOnGpu(['run', probeTool()], [...preloadFirst, await lifecycleProgram(), 'once']);
  expect(result.stdout).toBe(lines('main: hooked', 'finished: 1 calls, 0'));
  expect(result.stderr).toBe('');
});

it('AddressSanitizer in the program', async (context) => {
  needsInstalledRelease(context, "the compiler's sanitizers belong to this machine's glibc");
  const program = await linkedProgram({ flags: ['-fsanitize=address'] });
  const env = { COUNT: Object.keys(EXPECTED).join(' '), ASAN_OPTIONS: 'detect_leaks=0' };
  const result = await hipxOnGpu(['run', await counterTool()], [program, 'plain'], { env });
  expect(countsIn(result)).toEqual(EXPECTED);
  expect(result.stderr).toBe('');
});
