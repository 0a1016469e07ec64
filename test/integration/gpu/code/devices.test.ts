import { describe, expect, it } from 'vitest';

import { compile, gpu, needsVirtualGpu } from '../../../support/index.js';
import { cppTool, printed, runApp, runHsaApp, SUM, toolOf } from './support.js';

const handler = (): Promise<string> => compile('gpu/code/handler.s');

describe('onDeviceReady and onShutdown', () => {
  it('come once for each GPU, around all of its code', async (context) => {
    needsVirtualGpu(context, 'it needs two GPUs');
    const tool = toolOf(`const events: string[][] = [[], []];
      hipx.onDeviceReady(({ index, architecture }) => events[index].push('ready ' + architecture));
      hipx.onCodeObject(({ gpu }) => events[gpu].at(-1) === 'code' || events[gpu].push('code'));
      hipx.onShutdown(({ index }) => events[index].push('shutdown'));
      hipx.onFinish(() => console.error(events.join(';')));`);
    const { stderr } = await runApp(['run', tool], ['each-gpu'], { vgpu: 2 });
    expect(stderr).toBe(`ready ${gpu.gfx},code,shutdown;ready ${gpu.gfx},code,shutdown\n`);
  });

  it('can read from an odd address as the process exits, for which ROCr has another kernel', async () => {
    const tool = toolOf(`let address = 0n;
      hipx.onDeviceReady((device) => {
        address = device.alloc(4);
        hipx.deviceMemory.write(address, Uint8Array.of(1, 2, 3, 4));
      });
      hipx.onShutdown(() => console.error(hipx.deviceMemory.read(address + 1n, 3).join('')));`);
    const env = { MALLOC_PERTURB_: '165' }; // Otherwise freed memory may still look right.
    expect(await runApp(['run', tool], ['each-gpu'], { env })).toMatchObject({ status: 0, stderr: '234\n' });
  });

  it("can read a tool's memory when the program shuts HSA down", async () => {
    const tool = toolOf(`let address = 0n;
      hipx.onDeviceReady((device) => {
        address = device.alloc(7);
        hipx.deviceMemory.write(address + 2n, Uint8Array.of(9));
      });
      hipx.onShutdown(() => console.error(hipx.deviceMemory.read(address, 7).join('')));`);
    expect(await runHsaApp(['run', tool])).toMatchObject({ status: 0, stderr: '0090000\n' });
  });

  it('lets go of a shared buffer that is released, or garbage', async () => {
    const tool = toolOf(`import { readdirSync, readlinkSync } from 'node:fs';
      import { setFlagsFromString } from 'node:v8';
      import { runInNewContext } from 'node:vm';
      const isBuffer = (name) => { try { return readlinkSync('/proc/self/fd/' + name).includes('hipx-buffer'); } catch {} };
      const held = () => readdirSync('/proc/self/fd').filter(isBuffer).length;
      let buffers;
      hipx.onDeviceReady((device) => { buffers = [device.allocShared(4), device.allocShared(4)]; });
      hipx.onFinish(() => {
        const before = held();
        buffers[0].release();
        buffers[0].release();
        try { buffers[0].read(); } catch (error) { console.error(before, held(), error.message); }
        buffers = undefined;
      });
      hipx.onFinish(async () => {
        setFlagsFromString('--expose-gc');
        for (let round = 0; round < 50 && held() > 0; round++) {
          runInNewContext('gc')();
          await new Promise((done) => setTimeout(done, 10));
        }
        console.error(held());
      });`);
    expect((await runApp(['run', tool], ['once'])).stderr).toBe('2 1 the buffer has been released\n0\n');
  });

  it('tells a late listener at once, and refuses what cannot be allocated', async () => {
    const tool = toolOf(`const hook = hipx.onExit('hipDeviceSynchronize', () => {
        hook.remove();
        hipx.onDeviceReady((device) => { device.alloc(1n << 50n); });
      });`);
    const result = await runApp(['run', tool], ['once']);
    expect(result.stdout).toBe(printed(2 * SUM));
    expect(result.stderr).toMatch(/onDeviceReady hook threw: cannot allocate 1125899906842624 bytes/);
  });
});

describe('a trap handler', () => {
  const tool = async (more = ''): Promise<string> =>
    toolOf(`hipx.onDeviceReady((device) => {
      const buffer = device.allocShared(4);
      device.setTrapHandler(${JSON.stringify(await handler())}, { memory: buffer });
      hipx.onFinish(() => console.error('saw', buffer.read().readInt32LE()));
      ${more}
    });`);

  it('writes to its memory and resumes the kernel', async () => {
    const result = await runApp(['run', await tool()], ['trap']);
    expect(result).toMatchObject({ status: 0, stdout: printed(SUM + 64), stderr: 'saw 7\n' });
  });

  it('does so from C++', async () => {
    const result = await runApp(['run', await cppTool()], ['trap'], {
      env: { ACTION: 'trap', CODE: await handler() },
    });
    expect(result).toMatchObject({ status: 0, stdout: printed(SUM + 64), stderr: 'trap 7 on GPU 0\n' });
  });

  it("gives way to ROCr's own again, which reports the trap", async () => {
    const result = await runApp(['run', await tool('device.restoreTrapHandler();')], ['trap']);
    expect(result.stdout).not.toContain('ok');
    expect(result.stderr).toContain('saw 0');
    expect(result.stderr).not.toContain('threw');
  });
});
