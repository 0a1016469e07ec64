// Types that the kernel's name does not tell.
import { join } from 'node:path';

import { expect, it } from 'vitest';

import { compileText, hipxOnGpu, packageRoot } from '../../../support/index.js';
import { type Outcome, runTools, script } from './harness.js';

// The pool holds four halves, 1, -2.5, 0 and 3, and then four more for the quotients.
const SOURCE = `
#include <hip/hip_runtime.h>
extern "C" __global__ void divide(const _Float16* in, _Float16* out, _Float16 by, int count) {
  if (threadIdx.x < count) out[threadIdx.x] = in[threadIdx.x] / by;
}
int main() {
  unsigned short bits[8] = {0x3c00, 0xc100, 0, 0x4200};
  _Float16* pool = nullptr;
  if (hipMalloc(&pool, 4096) || hipMemcpy(pool, bits, sizeof bits, hipMemcpyHostToDevice)) return 1;
  int count = 4;
  _Float16* out = pool + 4;
  for (unsigned short by : {0x4000, 0}) {
    void* arguments[] = {&pool, &out, &by, &count};
    if (hipLaunchKernel(reinterpret_cast<void*>(divide), 1, 4, arguments, 0, nullptr)) return 1;
  }
  return hipDeviceSynchronize();
}`;
const IMPORT = "import { declareBuffer, declareKernel } from 'hipx';\n";
const DECLARE = `${IMPORT}declareKernel('divide', 'const half* __restrict__ in, half *out, half by, int');`;
const program = (): Promise<string> => compileText('halves.hip', SOURCE);
const under = async (...tools: string[]): Promise<Outcome> => runTools(tools, [await program()]);

it('declareKernel gives names and types, and halves are read and set as numbers', async () => {
  const { notes, messages } = await under(
    script(`${DECLARE}
    declareKernel(/^div/, [undefined, { name: 'quotients' }]);
    declareKernel('divide', ['double']).remove();
    declareKernel('divide', ['void*', 'void*', 'float']);
    declareKernel('divid', []);
    onLaunch((launch) => {
      const { args, kernel, index } = launch;
      if (index > 0) return;
      note(kernel.parameters.slice(1).map(({ name, typeName, type, element }) => [name, typeName, type, element].join()));
      note([Number(args[2]), args[2], args[3], attempt(() => (args[2] = 70000))]);
      args[2] = -0.5;
      args[3] = 3;
      launch.after(() => note([args[1].numbers(4), args[1].read().slice(0, 1)]));
    });`),
  );
  expect(notes).toEqual([
    ['quotients,half*,pointer,float16', 'by,half,float16,', ',int,int32,'],
    [2, { type: 'Buffer', data: [0, 0x40] }, 4, expect.stringContaining('within the range of a float16')],
    [[-2, 5, 0, 0], [0xc000]],
  ]);
  expect(messages.split('\n')).toEqual([
    "hipx: declareKernel('divide') does not apply to divide: its parameter 2 has 2 bytes, and the declared float32 has 4",
    "hipx: declareKernel('divid') matched no kernel that a hook saw",
  ]);
});

it('a declared buffer gives a pointer its type and its end, until it is removed', async () => {
  const { notes } = await under(
    script(`${IMPORT}let handle;
    onAlloc(({ address }) => { handle = declareBuffer({ address, size: 8, name: 'x', element: 'bfloat16' }); });
    onCopy(({ dst }) => note([dst.buffer.name, dst.element, dst.size]));
    onLaunch((launch) => {
      const [first, second] = launch.pointers;
      note([first.size, first.element, second.size, second.element]);
      launch.snapshot([first], ({ buffers: [{ before }] }) => {
        note(launch.index === 0 ? before.numbers() : attempt(() => before.numbers()));
        handle.remove();
      });
    });`),
  );
  expect(notes).toEqual([
    ['x', 'bfloat16', 16],
    [8, 'bfloat16', 4088, null],
    [2 ** -7, -8, 0, 32],
    [4096, null, 4088, null],
    expect.stringContaining('declareKernel and declareBuffer can state it'),
  ]);
});

it('first-nan.ts says what it cannot look at, and finds a NaN among declared halves', async () => {
  const example = join(packageRoot, 'examples/first-nan.ts');
  expect((await under(example)).messages).toMatch(
    /^no NaN .*\nnot looked at: args\[0\], args\[1\] of divide: the type/,
  );
  expect((await under(script(DECLARE), example)).messages).toBe('first NaN: launch 1 of divide, args[1][2]');
});

it('a declaration with a type that is not known is refused before the program starts', async () => {
  const { status, stderr } = await hipxOnGpu(
    ['run', script(`${IMPORT}declareKernel('k', 'int n, flaot* x');`)],
    ['true'],
  );
  expect([status, stderr]).toEqual([
    125,
    expect.stringContaining('parameter 1, "flaot* x", has no type that hipx knows; did you mean float?'),
  ]);
});
