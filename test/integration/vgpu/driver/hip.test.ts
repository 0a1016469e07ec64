import { beforeEach, describe, expect, it } from 'vitest';
import { gpu, needsVirtualGpu, skipBefore } from '../../../support/index.js';
import { expectPass, expectStop, hipCase } from './cases.js';

beforeEach((context) => needsVirtualGpu(context));

describe('HIP on the virtual GPU', () => {
  it.for([
    ['copies, fills and launches', 'launch'],
    ['runs two streams at once', 'concurrent-streams'],
    ['serves more threads than there are queues', 'many-threads'],
    ['allocates in stream order', 'stream-ordered-allocation'],
    ['launches cooperatively', 'cooperative-launch'],
    ['launches a graph', 'graph'],
    ['shares managed memory', 'managed-memory'],
    ['reaches registered host memory', 'registered-memory'],
    ['runs what hiprtc compiled', 'hiprtc'],
    ['gives kernels a heap', 'malloc'],
  ] as const)('%s', async ([, name]) => {
    expectPass(await hipCase(name));
  });

  it('prints from a kernel', async () => {
    expectPass(await hipCase('printf'), 'thread 0\nthread 1\n');
  });

  it('gives a child a GPU of its own after fork and exec', async () => {
    expectPass(await hipCase('fork-and-exec'), 'ok\n');
  });

  it('maps one allocation at two addresses', async (context) => {
    skipBefore(context, '6.1', 'it does not map virtual memory through ROCr');
    expectPass(await hipCase('virtual-memory'));
  });

  it('leaves large and two-dimensional copies to the SDMA engine', async () => {
    const result = await hipCase('large-copies', { env: { HIPX_VGPU_LOG: '1' } });
    expectPass(result);
    expect(result.stderr).toMatch(/SDMA copy of \d{7} bytes/);
    expect(result.stderr).toContain('SDMA rectangle of 4000 x 300 x 1 bytes');
  });

  it.for([
    { HIPX_VGPU_LARGE_BAR: '1' },
    { HSA_ENABLE_SDMA: '0' },
    { HSA_ENABLE_INTERRUPT: '0' },
    { AMD_DIRECT_DISPATCH: '0' },
  ])('works with %o', async (env) => {
    expectPass(await hipCase('launch', { env }));
  });

  it('runs out of VRAM, and gets it back', async () => {
    expectPass(await hipCase('out-of-memory', { env: { HIPX_VGPU_VRAM_MB: '512' } }));
  });

  it('faults on freed memory', async () => {
    const result = await hipCase('use-after-free');
    expectStop(result, `read of unmapped memory at ${result.stdout.split('\n')[0]}`);
    expectStop(
      result,
      /by (the wave of )?thread \(0, 0, 0\) of block \(0, 0, 0\): `.*` at \+0x\w+ in kernel \S/,
    );
  });
});

describe('several virtual GPUs', () => {
  const onBuses = (...buses: number[]): string => buses.map((bus) => `${gpu.gfx} on bus ${bus}\n`).join('');

  it('all run kernels', async () => {
    expectPass(await hipCase('devices', { vgpu: 3 }), onBuses(3, 4, 5));
  });

  it('are chosen by HIP_VISIBLE_DEVICES', async () => {
    const result = await hipCase('devices', { vgpu: 8, env: { HIP_VISIBLE_DEVICES: '7,1' } });
    expectPass(result, onBuses(10, 4));
  });

  it("copy to and compute on each other's memory", async () => {
    expectPass(await hipCase('peer-copy', { vgpu: 2 }));
  });

  it("fault on each other's memory until peer access is enabled", async () => {
    expectStop(await hipCase('peer-without-access', { vgpu: 2 }), 'read of unmapped memory');
  });

  it('are refused past the limit, with the reason', async () => {
    const result = await hipCase('devices', { vgpu: 9 });
    expect(result.stderr).toContain("HIPX_VGPU_COUNT must be a number from 1 to 8, not '9'");
    expect(result.stdout).toContain('hipErrorNoDevice');
  });
});
