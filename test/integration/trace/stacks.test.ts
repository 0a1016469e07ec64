import { expect, it } from 'vitest';

import { compile, hipxOnGpu, scratchFile, succeeded } from '../../support/index.js';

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
