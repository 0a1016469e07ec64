import { describe, expect, it } from 'vitest';
import { hipxOnGpu, needsVirtualGpu } from '../../../support/index.js';
import { expectCase, plainProgram, printingTool, recordsOf } from './support.js';

describe('onActivity in TypeScript', () => {
  it('gives one record for each kernel, copy and fill, however HIP carries it out', async () => {
    const records = await recordsOf('', ['every-kind']);
    expect(records).toMatchObject([
      {
        kind: 'copy',
        name: 'hipMemcpy',
        direction: 'hostToDevice',
        bytes: '3145728',
        sourceDevice: -1,
        destinationDevice: 0,
      },
      { kind: 'copy', direction: 'deviceToDevice', bytes: '4096', onHost: false },
      { kind: 'fill', name: 'hipMemset', bytes: '1001', onHost: false },
      { kind: 'copy', direction: 'deviceToHost', bytes: '64' },
      { kind: 'copy', direction: 'hostToHost', bytes: '128', onHost: true },
      {
        kind: 'kernel',
        name: 'empty()',
        mangledName: '_Z5emptyv',
        grid: { x: 3, y: 2, z: 1 },
        block: { x: 8, y: 4, z: 1 },
        lds: 256,
      },
    ]);
    for (const { device, thread, pid, submitted, start, end } of records) {
      expect({ device, thread }).toEqual({ device: 0, thread: pid });
      expect(BigInt(String(start))).toBeGreaterThanOrEqual(BigInt(String(submitted)));
      expect(BigInt(String(end))).toBeGreaterThan(BigInt(String(start)));
    }
  });

  it('names both ends of a copy between two GPUs', async (context) => {
    needsVirtualGpu(context, 'it needs two GPUs');
    const copy = { kind: 'copy', direction: 'deviceToDevice', onHost: false };
    expect(await recordsOf('', ['between-gpus'], { vgpu: 2 })).toMatchObject([
      { ...copy, name: 'hipMemcpyPeer', bytes: '3145728', sourceDevice: 0, destinationDevice: 1 },
      { ...copy, name: 'hipMemcpy', bytes: '4096', sourceDevice: 1, destinationDevice: 0 },
    ]);
  });

  it('ties a record to its call, and delivers what is in flight when main returns', async () => {
    const source = `onEnter('hipLaunchKernel', (_, call) => console.log(JSON.stringify({ callId: String(call.id) })));`;
    const records = await recordsOf(source, ['two-kernels']);
    expect(records.map(({ name }) => name)).toEqual([undefined, 'empty()', undefined, 'increment(int*)']);
    expect(records[1]?.callId).toBe(records[0]?.callId);
    expect(records[3]?.callId).toBe(records[2]?.callId);
  });

  it('records the work of a worker thread without its call, and only once', async () => {
    const records = await recordsOf('', ['three-large-launches'], { env: { AMD_DIRECT_DISPATCH: '0' } });
    expect(records.filter(({ kind }) => kind === 'kernel').map(({ callId }) => callId)).toEqual([
      '0',
      '0',
      '0',
    ]);
  });
});

describe('device activity in C++', () => {
  it.for([
    ['keeps up with more launches than a queue holds', 'flood'],
    ['counts what a flush could not wait for', 'missing'],
    ['carries nested annotations', 'annotations'],
    ["leaves the program's own event times right", 'event-times'],
    ['sees cooperative launches', 'cooperative'],
    ['leaves out the work of hooks', 'hidden'],
  ] as const)('%s', async ([, name]) => {
    expect((await expectCase(name)).stderr).not.toContain('hipx:');
  });
});

it('onPacket rewrites and adds packets, and a hook that throws changes nothing', async () => {
  expect((await expectCase('packets')).stderr).toMatch(
    /activity_cases\.h:\d+: the hook threw: changed my mind/,
  );
});

it('says of each hook, once, that its change to a launch is refused', async () => {
  const hook = 'onLaunch((launch) => { launch.grid.x = 2 ** 31; });';
  const { stderr } = await hipxOnGpu(['run', printingTool(hook + hook)], await plainProgram('two-kernels'));
  const refusal: unknown = expect.stringMatching(
    /^hipx: a hook's change to hipLaunchKernel is refused: a grid can/,
  );
  expect(stderr.match(/^hipx: .*/gm)).toEqual([refusal, refusal]);
});

it('an intercepted queue keeps its order under a backlog that outgrows it', async () => {
  const result = await hipxOnGpu(['run'], await plainProgram('deep-backlog'));
  expect(result.status, result.stderr).toBe(0);
});

it('HIPX_QUEUES=0 leaves queues alone, and tells a tool that needs them', async () => {
  const env = { HIPX_QUEUES: '0' };
  const result = await hipxOnGpu(['run', printingTool('')], await plainProgram('two-kernels'), { env });
  expect(result).toMatchObject({ status: 0, stdout: '' });
  expect(result.stderr).toContain('hipx: some device work is not seen: HIPX_QUEUES is 0');
});
