import { expect, it } from 'vitest';

import { compile, hipx, hipxOnGpu, scratchFile, succeeded } from '../../support/index.js';
import { traced } from './programs.js';

const program = (): Promise<string> =>
  compile('trace/stacks.hip', { flags: ['-g', '-fno-optimize-sibling-calls'] });

it('gives TypeScript hooks the stack of a call, a launch and a copy', async () => {
  const tool = scratchFile(
    'tool.ts',
    `import { type CallStack, onCopy, onExit, onFinish, onLaunch } from 'hipx';
     const stacks: CallStack[] = [];
     onLaunch((launch) => void stacks.push(launch.stack));
     onExit('hipDeviceSynchronize', (_, call) => void stacks.push(call.stack));
     onCopy((copy) => void stacks.push(copy.stack));
     onFinish(() => console.log(stacks.join('\\n\\n')));`,
  );
  const { stdout } = succeeded(await hipxOnGpu(['run', tool], [await program()]));
  expect(stdout.split('\n\n')).toEqual([
    expect.stringMatching(/at launchIt \(.*\)\n +at main \(.*stacks.hip:17\)/),
    expect.stringMatching(/^ +at waitForIt \(.*stacks.hip:10\)\n +at main /),
    expect.stringMatching(/^ +at copyIt \(.*stacks.hip:11\)\n +at main /),
  ]);
});

it('with --stacks stores those of launches, copies, allocations and waits, and of no other call', async () => {
  const { trace, folder } = await traced([await program()], ['--stacks']);
  const callers = [...trace.calls()].flatMap(({ name, stack }) =>
    stack ? [[name, stack.frames.map((frame) => frame.function).find((each) => each?.endsWith('It'))]] : [],
  );
  expect(callers).toEqual([
    ['hipMalloc', 'allocateIt'],
    ['hipLaunchKernel', 'launchIt'],
    ['hipDeviceSynchronize', 'waitForIt'],
    ['hipMemcpy', 'copyIt'],
  ]);
  const lines = /hipMemcpy\(.*\n +at copyIt \(.*stacks.hip:11\)\n +at main /;
  expect(succeeded(await hipx(['show', folder])).stdout).toMatch(lines);
  expect(succeeded(await hipxOnGpu(['trace', '--stacks'], [await program()])).stderr).toMatch(lines);
});
