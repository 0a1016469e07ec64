// At exit the GPU gets 5 s, but a hook that makes progress gets as long as it needs.
import { expect, it } from 'vitest';

import { compile, hipxOnGpu, scratchFile } from '../../../support/index.js';
import { linkedCase } from './support.js';

const env = { HIPX_HOOK_TIMEOUT: '3' };

it.concurrent('a slow TypeScript hook gets every record, and is not taken for a hang', async () => {
  const tool = `import { onActivity, onFinish } from 'hipx';
    let kernels = 0;
    onActivity(({ name }) => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
      if (name.startsWith('step')) kernels++;
    });
    onFinish(() => console.log(kernels));`;
  const command = [await compile('gpu/activity/long_graphs.hip'), '1', '400', '1'];
  const result = await hipxOnGpu(['run', scratchFile('tool.ts', tool)], command, { env });
  expect(result).toMatchObject({ status: 0, stdout: '400\n', stderr: '' });
});

it.concurrent.for(['hook', 'tracer'])('a slow C++ %s gets every record', async (kind) => {
  const result = await linkedCase(['slow-at-exit', kind], { env });
  expect(result).toMatchObject({ status: 0, stdout: 'all 400\n', stderr: '' });
});

it.concurrent('a C++ hook that never returns does not keep the program from ending', async () => {
  const { status, stderr } = await linkedCase(['hung-at-exit'], { env });
  expect({ status, stderr }).toEqual({
    status: 7,
    stderr:
      'hipx: 3 records are not delivered, as an onActivity hook has not returned after 3 s (HIPX_HOOK_TIMEOUT sets this limit)\n',
  });
});
