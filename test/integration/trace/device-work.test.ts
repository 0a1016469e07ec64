import { expect, it } from 'vitest';

import type { Trace, TraceActivity, TraceCall } from '../../../sdk/ts/core.js';
import { gpu, needsVirtualGpu } from '../../support/index.js';
import { deviceProgram, traced } from './programs.js';

function kernelsOf(trace: Trace): TraceActivity[] {
  return [...trace.activity()].filter(({ kind }) => kind === 'kernel');
}

function callsById(trace: Trace): Map<bigint, TraceCall> {
  return new Map([...trace.calls()].map((call) => [call.callId, call]));
}

it('records kernels, allocations and markers beside the calls, and says where it ran', async () => {
  const { trace, stderr } = await traced([await deviceProgram(), 'basic']);
  expect(stderr).toBe('');
  expect(trace).toMatchObject({ complete: true, virtualGpu: !gpu.physical });
  expect(trace.processes[0]?.description.runtimes).toMatchObject({
    hip: expect.stringMatching(/libamdhip64\.so\.\d/) as string,
  });
  expect(
    kernelsOf(trace)
      .find(({ stream }) => stream !== 0n)
      ?.toJSON(),
  ).toMatchObject({
    name: 'add(int*, int)',
    mangledName: '_Z3addPii',
    grid: { x: 3, y: 2, z: 1 },
    workItems: { x: 192, y: 2, z: 1 },
    block: { x: 64, y: 1, z: 1 },
    lds: 128,
    device: 0,
    annotation: 'step',
  });
  const [made, freed] = [...trace].filter((event) => event.kind === 'alloc' || event.kind === 'free');
  expect(made).toMatchObject({ kind: 'alloc', size: 4n, memoryKind: 'device', device: 0 });
  expect(freed).toMatchObject({
    kind: 'free',
    size: 4n,
    address: Reflect.get(made ?? {}, 'address') as bigint,
  });
  expect([...trace].filter((event) => 'nested' in event)).toMatchObject([
    { kind: 'range', name: 'step' },
    { kind: 'mark', name: 'launched' },
  ]);
});

it('ties each kernel to its call, thread and annotation when 8 threads share queues, on one clock', async () => {
  const { trace } = await traced([await deviceProgram(), 'threads', '25']);
  const [kernels, calls] = [kernelsOf(trace), callsById(trace)];
  expect(new Set(kernels.map(({ callId }) => callId)).size).toBe(200);
  expect(kernels).toHaveLength(200);
  expect(new Set(kernels.map(({ queueId }) => queueId)).size).toBeLessThan(8);
  const waits = [...calls.values()].filter(({ name }) => name === 'hipStreamSynchronize');
  for (const { callId, thread, stream, grid, block, annotation, start, end } of kernels) {
    const launch = calls.get(callId);
    expect(launch?.toJSON()).toMatchObject({
      name: 'hipLaunchKernel',
      thread,
      args: { numBlocks: grid, dimBlocks: block, stream },
    });
    expect(annotation).toBe(`worker ${block.x}::${grid.x}`);
    const times = [launch?.start ?? 0n, start, end, waits.find((wait) => wait.thread === thread)?.end ?? 0n];
    expect(times).toEqual(times.toSorted((a, b) => Number(a - b)));
  }
});

it("ties a graph's kernels to its launch, and has none from its capture", async () => {
  const { trace } = await traced([await deviceProgram(), 'graph', '64']);
  const kernels = kernelsOf(trace);
  const launches = [...trace.calls()].filter(({ name }) => name === 'hipGraphLaunch');
  expect([launches.length, kernels.length]).toEqual([64, 512]);
  for (const { callId: id } of launches)
    expect(
      kernels
        .filter(({ callId }) => callId === id)
        .map(({ block }) => block.x)
        .sort(),
    ).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
});

it('gives each copy its true direction, size and stream', async () => {
  const { trace, stdout } = await traced([await deviceProgram(), 'copies']);
  const [one, other] = stdout.trim().split(' ').map(BigInt);
  const work = [...trace.activity()].sort((a, b) => Number(a.callId - b.callId));
  expect(work.map(({ kind, direction, bytes, stream }) => [direction ?? kind, bytes, stream])).toEqual([
    ['hostToDevice', 6000n, 0n],
    ['deviceToDevice', 5000n, one],
    ['deviceToHost', 4000n, one],
    ['fill', 3500n, other],
    ['hostToDevice', 3000n, other],
    ['deviceToHost', 2000n, 0n],
  ]);
});

it("numbers devices as HIP does, with the driver's number beside", async (context) => {
  needsVirtualGpu(context, 'it needs four GPUs');
  const { trace } = await traced([await deviceProgram(), 'devices'], [], {
    vgpu: 4,
    env: { HIP_VISIBLE_DEVICES: '3,1' },
  });
  const [first, second] = kernelsOf(trace);
  expect([first, second].map((kernel) => [kernel?.block.x, kernel?.device])).toEqual([
    [1, 0],
    [2, 1],
  ]);
  expect((first?.agentId ?? 0) - (second?.agentId ?? 0)).toBe(2);
});

it("leaves the program's own event timings right", async () => {
  const { trace, stdout } = await traced([await deviceProgram(), 'events']);
  const byEvents = Number(stdout) * 1e6;
  const calls = [...trace.calls()];
  const recorded = calls.find(({ name }) => name === 'hipEventRecord')?.start ?? 0n;
  const awaited = calls.find(({ name }) => name === 'hipEventSynchronize')?.end ?? 0n;
  const kernel = kernelsOf(trace).find(({ name }) => name.startsWith('awaitFlag'));
  // The events lie around the kernel, and within the calls. HIP rounds their difference to a float.
  expect(byEvents).toBeGreaterThanOrEqual((kernel?.duration ?? NaN) * 0.999);
  expect(byEvents).toBeLessThanOrEqual(Number(awaited - recorded) * 1.001);
});
