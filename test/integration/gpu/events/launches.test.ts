import { expect, it } from 'vitest';

import { compileText, release, skipBefore } from '../../../support/index.js';
import { cppTool, functionsThat, launches, runTools, script } from './harness.js';

const FUNCTIONS = [
  'hipLaunchKernel',
  'hipLaunchKernel_spt',
  'hipExtLaunchKernel',
  'hipLaunchCooperativeKernel',
  'hipLaunchCooperativeKernel_spt',
  'hipLaunchCooperativeKernelMultiDevice',
  'hipExtLaunchMultiKernelMultiDevice',
  'hipLaunchByPtr',
  'hipModuleLaunchKernel',
  'hipModuleLaunchKernel',
  'hipExtModuleLaunchKernel',
  'hipHccModuleLaunchKernel',
  ...(release.atLeast('5.7')
    ? ['hipModuleLaunchCooperativeKernel', 'hipModuleLaunchCooperativeKernelMultiDevice']
    : []),
  ...(release.atLeast('7.2') ? ['hipLaunchKernelExC', 'hipDrvLaunchKernelEx'] : []),
];
const GRAPH_FUNCTIONS = ['hipGraphLaunch', ...(release.atLeast('5.7') ? ['hipGraphLaunch_spt'] : [])];
const STREAM_KIND = "({ 0: 'default', 2: 'per thread' })[stream] ?? 'own'";
const streamOf = (name: string): string => (name.endsWith('_spt') ? 'per thread' : 'own');
const marks = (mark: number): string[] => [
  FUNCTIONS.map(() => mark).join(' '),
  'the program still has 1 and 2',
];

it('is tried with every function of this release that launches', async () => {
  expect(new Set([...FUNCTIONS, ...GRAPH_FUNCTIONS])).toEqual(await functionsThat('launch'));
});

it('sees each launch once and in one shape, whichever function made it, and can change it', async () => {
  const tool = script(`onLaunch((launch) => {
    const { function: name, kernel, index, grid, block, dynamicLds, device, stream, args } = launch;
    note([name, kernel.name, index, grid, block, dynamicLds, device, args[0].offset, args[1], ${STREAM_KIND}]);
    grid.x = 4;
    launch.block = { x: 5 };
    args[1] += 6;
  });`);
  const shape = [{ x: 2, y: 4, z: 1 }, { x: 3, y: 6, z: 7 }, 16, 0];
  expect(await launches('every-function', tool)).toEqual({
    output: marks(745),
    notes: FUNCTIONS.map((name, index) => [
      name.replace('_spt', ''),
      'mark(int*, int)',
      index,
      ...shape,
      4 * index,
      1,
      streamOf(name),
    ]),
    messages: '',
  });
});

it('sees the kernels of a graph, and says once that it misses those of one from before its first use', async () => {
  const tool = script(`const first = onEnter('hipGraphLaunch', () => {
    first.remove();
    onLaunch(({ function: name, inGraph, args, stream }) => { if (inGraph) note([name, args[1], ${STREAM_KIND}]); });
  });`);
  expect(await launches('two-graphs', tool)).toEqual({
    output: [String(3 + 10 * GRAPH_FUNCTIONS.length)],
    notes: GRAPH_FUNCTIONS.map((name) => ['hipGraphLaunch', 10, streamOf(name)]),
    messages: 'hipx: onLaunch misses the kernels of graphs that were instantiated before its first use',
  });
});

it('counts each launch that it misses as a gap', async () => {
  const tool = script(`import { gaps, onFinish } from 'hipx';
    const first = onEnter('hipGraphLaunch', () => { first.remove(); onLaunch(() => {}); });
    onFinish(() => note(gaps().map(({ kind, count }) => [kind, count > 0])));`);
  expect((await launches('two-graphs', tool)).notes).toEqual([[['operations', true]]]);
});

it('runs hooks of both languages and kinds in order, each seeing the changes before it', async () => {
  const first = script(`
    onEnter('hipLaunchKernel', (args) => { args.numBlocks.x = 3; });
    onLaunch('mark', (launch) => { if (launch.index === 0) note(['first', launch.grid.x]); launch.dynamicLds = 64; });
    onEnter('hipExtLaunchKernel', (args) => note(['between', args.sharedMemBytes, args.numBlocks.x]));`);
  const last = script(
    `onLaunch('mark', ({ index, grid, args }) => { if (index === 2) note(['last', grid.x, args[1]]); });`,
  );
  const outcome = await launches('every-function', [first, await cppTool(), last], {
    env: { TOOL: 'change' },
  });
  expect(outcome.output).toEqual(marks(745));
  expect(outcome.notes).toEqual([
    ['first', 3],
    ['between', 64, 2],
    ['last', 4, 7],
  ]);
  expect(outcome.messages).toMatch(
    /^hipx: .*tool.cpp:\d+: onLaunch\(a regular expression\) matched no kernel.*$/,
  );
});

it('types arguments, resolves pointers, and writes each type', async () => {
  const tool = script(`onLaunch(({ kernel, args, pointers }) => {
    note(kernel.parameters.map(({ type, element, isConst }) => [isConst && 'const', element, type].filter(Boolean).join(' ')));
    note([...args.slice(2, 7), args[7].readInt32LE(0), typeof args[5]]);
    note(pointers.map((each) => [each.argument, each.isGuess, each.offset, each.size, each.allocation?.kind]));
    note([() => { args[3] = 200; }, () => { args[7] = 1; }, () => { args[11] = 1; }].map(attempt));
    args[0] = args[0].address + 8n;
    Object.assign(args, { 2: false, 3: -128, 4: 65535, 5: 123n, 6: 1.5 });
    args[7].writeInt32LE(42, 0);
  });`);
  const { output, notes } = await launches('types', tool);
  expect(notes).toEqual([
    [
      ...['const float32 pointer', 'float64 pointer', 'bool', 'int8', 'uint16', 'int64', 'float64', 'bytes'],
      ...['float32 pointer', 'float16 pointer', 'pointer'],
    ],
    [true, -5, 600, -7000000000, 0.25, 9, 'bigint'],
    [
      [0, false, 4, 12, 'device'],
      [1, false, 0, 56, 'device'],
      [7, true, 8, 8, 'device'],
      [8, false, 0, 16, 'device'],
      [9, false, 0, 0, null],
      [10, false, 0, 0, null],
    ],
    [
      expect.stringMatching(/^argument 3 of void ns::typed.* must be from -128 to 127, not 200/),
      expect.stringContaining('must be a typed array of 24 bytes'),
      expect.stringContaining('has 11 arguments'),
    ],
  ]);
  expect(output).toEqual(['13 0 -128 65535 123 1.5 42']);
});

it('undoes the changes of a hook that throws, in both languages', async () => {
  const tool = script(
    `onLaunch((launch) => { launch.args[3] = 1; launch.block.x = 5000; launch.after(() => note('ran')); throw new Error('oops'); });`,
  );
  const { output, notes, messages } = await launches('types', [tool, await cppTool()], {
    env: { TOOL: 'describe' },
  });
  expect(output).toEqual([
    '0: 4+12',
    '1: 0+56',
    '7?: 8+8',
    '8: 0+16',
    '9: 0+0',
    '10: 0+0',
    '11 1 -5 600 -7e+09 0.25 9',
  ]);
  expect(notes).toEqual([]);
  expect(messages).toMatch(/tool.js:\d+:\d+: the onLaunch hook threw: oops/);
  expect(messages).toMatch(/tool.cpp:\d+: the hook threw: argument 6 of void ns::typed.* is of another type/);
});

it('selects by any form of the name, and says which filters matched nothing', async () => {
  const tool = script(`
    for (const filter of ['typed', 'ns::typed', 'typed<float, 3>', /<float, \\d>/g, /^ns::typed$/, 'yped', 'ns::typde', /Z2ns/])
      onLaunch(filter, () => note(String(filter)));
    onLaunch(({ kernel }) => note(kernel.plainName));
    note([() => onLaunch(7, () => {}), () => onLaunch('typed'), () => onLaunch(async () => {})].map(attempt));`);
  const { notes, messages } = await launches('types', tool);
  expect(notes).toEqual([
    [
      expect.stringContaining("a kernel's name or a regular expression, not 7"),
      expect.stringContaining('needs a function'),
      expect.stringContaining('cannot be async'),
    ],
    ...['typed', 'ns::typed', 'typed<float, 3>', '/<float, \\d>/g', '/^ns::typed$/', 'ns::typed'],
  ]);
  expect(messages.split('\n')).toEqual([
    expect.stringMatching(/tool.js:\d+:\d+: onLaunch\('yped'\) matched no kernel/),
    expect.stringMatching(/onLaunch\('ns::typde'\) matched no kernel.*ns::typed/),
    expect.stringContaining('onLaunch(/Z2ns/) matched no kernel'),
  ]);
});

it('judges a kernel once, however often it is launched', async () => {
  const tool = script(`
    const filter = Object.assign(/none/, { [Symbol.search]: (name) => (note(name), -1) });
    onLaunch(filter, () => note('launched'));`);
  const { notes } = await launches('capture', tool);
  expect(notes).toEqual(['add(float*, float)', 'add', 'mark(int*, int)', 'mark']);
});

// In some runs the last module is loaded where the first one's code was.
it('tells apart kernels of one name in different modules', { repeats: 9 }, async () => {
  const tool = script(`onLaunch('twin', ({ kernel, args }) => {
    note(kernel.parameters.map(({ type }) => type).join());
    args[1] = Int32Array.of(args[1].readInt32LE() + 1);
  });`);
  expect(await launches('same-name', tool)).toEqual({
    output: ['8 8 8'],
    notes: ['pointer,bytes', 'bytes,bytes,pointer', 'bytes,bytes,pointer'],
    messages: '',
  });
});

it("leaves the last error alone, and gives `after` a launch's result", async () => {
  const tool = script(`onLaunch((launch) => {
    launch.pointers;
    launch.after(() => note(hipError_t[launch.result]));
    launch.snapshot(({ error }) => note(error ?? 'taken'));
    if (launch.args[1] === 2) launch.skip(hipError_t.hipErrorLaunchFailure);
  });`);
  const bare = await launches('last-error', script(''));
  const { output, notes } = await launches('last-error', tool);
  const refusal = bare.output[1];
  expect(refusal).toMatch(/^hipErrorInvalid/);
  expect(output).toEqual(['hipSuccess', refusal, 'hipErrorLaunchFailure', '0']);
  const notLaunched = 'the kernel was not launched';
  expect(notes).toEqual(['hipSuccess', 'taken', refusal, notLaunched, 'hipErrorLaunchFailure', notLaunched]);
});

it.for([
  ['from the start', (hook: string): string => hook],
  [
    'after the handles were made',
    (hook: string): string => `onEnter('hipDeviceSynchronize', once(() => { ${hook} }));`,
  ],
] as const)('sees launches by each kind of handle, with a hook %s', async ([when, install], context) => {
  skipBefore(context, '7.2', 'HIP launches only host stubs by these functions');
  const hook = `onLaunch(({ args }) => note([Buffer.isBuffer(args[1]) ? args[1].readInt32LE() : args[1], args.length]));`;
  const once = 'const once = (action) => () => { action?.(); action = undefined; };';
  const { output, notes, messages } = await launches('handles', script(once + install(hook)));
  const seen = (notes as number[][]).map((each) => each.join(' of '));
  expect(output.length).toBeGreaterThanOrEqual(12);
  if (when === 'from the start') expect(seen).toEqual(expect.arrayContaining(output));
  else expect(seen.length).toBeGreaterThanOrEqual(output.length);
  expect(messages).toBe('');
});

it("keeps a thread's graph from using a code object that another thread's launch is still loading", async () => {
  const source = `#include <hip/hip_runtime.h>
    #include <unistd.h>
    #include <atomic>
    #include <cstdio>
    #include <hipx/hipx.hpp>
    #include <thread>
    __global__ void first() {}
    __global__ void second(int* value) { *value = 7; }
    int main() {
      int* value = nullptr;
      hipStream_t stream = nullptr;
      hipGraph_t graph = nullptr;
      if (hipMalloc(&value, 4) || hipStreamCreate(&stream) || hipGraphCreate(&graph, 0)) return 1;
      std::atomic<bool> isLoading{false};
      const auto slowLoad = hipx::onCodeObject([&](auto&) {
        if (!isLoading.exchange(true)) usleep(300000);
      });
      std::thread launcher([] { first<<<1, 1>>>(); });
      while (!isLoading) usleep(100);
      void* arguments[] = {&value};
      hipKernelNodeParams kernel{};
      kernel.func = reinterpret_cast<void*>(second);
      kernel.kernelParams = arguments;
      kernel.gridDim = kernel.blockDim = dim3(1);
      hipGraphNode_t node = nullptr;
      hipGraphExec_t executable = nullptr;
      if (hipGraphAddKernelNode(&node, graph, nullptr, 0, &kernel)) return 2;
      if (hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0)) return 3;
      launcher.join();
      int result = 0;
      if (hipGraphLaunch(executable, stream) || hipStreamSynchronize(stream)) return 4;
      if (hipMemcpy(&result, value, 4, hipMemcpyDeviceToHost)) return 5;
      printf("%d\\n", result);
    }`;
  const program = await compileText('half-loaded.hip', source, {
    link: ['hipx', 'hip'],
    libraries: ['pthread'],
  });
  expect(await runTools(script('onLaunch(({ kernel }) => note(kernel.name));'), [program])).toEqual({
    output: ['7'],
    notes: ['first()', 'second(int*)'],
    messages: '',
  });
});
