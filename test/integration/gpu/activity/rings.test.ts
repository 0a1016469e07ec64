// ROCr's intercepted queues go wrong when many packets wrap round the ring at once.
import { describe, expect, it } from 'vitest';

import { compile, needsVirtualGpu, run, sdkLibrary, succeeded } from '../../../support/index.js';
import { traceKernels } from './support.js';

describe.each([
  ['16 threads launch long graphs', [16, 300, 4], { ROC_AQL_QUEUE_SIZE: '2048' }],
  [
    'a graph goes in batches of 1,024',
    [1, 1500, 8],
    { ROC_AQL_QUEUE_SIZE: '4096', DEBUG_HIP_GRAPH_BATCH_SIZE: '1024' },
  ],
] as const)('%s', (_, [threads, length, launches], env) => {
  const args = [threads, length, launches].map(String);

  it('with no tool', async () => {
    const program = await compile('gpu/activity/long_graphs.hip');
    succeeded(await run(program, args, { vgpu: 1, env: { ...env, LD_PRELOAD: sdkLibrary } }));
  });

  it('and each kernel is traced with its call and stream', async () => {
    const { kernels } = await traceKernels([await compile('gpu/activity/long_graphs.hip'), ...args], { env });
    const counts = new Map<string, number>();
    for (const { callId, streamId, thread } of kernels.filter(({ name }) => name.startsWith('step'))) {
      const launch = `${callId} ${streamId} ${thread}`;
      counts.set(launch, (counts.get(launch) ?? 0) + 1);
    }
    expect([...counts.values()]).toEqual(Array(threads * launches).fill(length));
    expect(new Set([...counts.keys()].map((launch) => launch.split(' ')[1])).size).toBe(threads);
  });
});

it.for(['add', 'one-by-one', 'store', 'swap'])(
  'a plain HSA program may reserve a batch that wraps by %s',
  async (way, context) => {
    needsVirtualGpu(context, 'the kernel is written for gfx90a');
    const program = await compile('gpu/activity/wrapping_ring.cpp', { link: ['hsa'] });
    const env = { KERNELS: await compile('vgpu/driver/kernels.s') };
    expect((await traceKernels([program, way], { env })).kernels).toHaveLength(4000);
  },
);
