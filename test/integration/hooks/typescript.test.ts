import { describe, expect, it } from 'vitest';

import { compile, demoSource, hipxOnGpu, packageRoot, succeeded } from '../../support/index.js';
import { compileApp, linesOf, quietly, runApp, scriptTool, underScript } from './tools.js';

const matching = (...patterns: RegExp[]): unknown[] =>
  patterns.map((each): unknown => expect.stringMatching(each));

describe('a TypeScript hook', () => {
  it('changes what the GPU computes', async () => {
    const app = await compile(demoSource);
    expect(quietly(await hipxOnGpu(['run', `${packageRoot}/examples/demo/tool.ts`], [app]))).toEqual([
      'scaled: 100 200 300 400 5 6 7 8',
      'allocating 256 MiB: hipErrorOutOfMemory',
    ]);
  });

  it('reads and writes structs, arrays and text through pointers, and lends memory', async () => {
    const tool = `
      onExit('hipGetDeviceProperties', (args) => {
        const properties = (args.prop ?? args.props).value;
        properties.name = 'Pretend';
        properties.maxGridSize[1] = 7;
      });
      onEnter('hipMemcpy', (args) => {
        if (args.kind !== hipMemcpyKind.hipMemcpyHostToDevice) return;
        args.src = memory.lend(memory.readArray(Int32Array, args.src, 4).reverse());
      });
      onEnter('hipModuleLoad', (args) => { args.fname += '!'; });
      onEnter('hipModuleLoad', (args, call) => { log(args.fname); call.skip(hipError_t.hipSuccess); });`;
    expect((await underScript(tool, 'properties copy load')).join(', ')).toBe(
      'properties Pretend 7, copied 4 3 2 1, /no/first!, load 0, /no/next!, load 0',
    );
  });

  it.each(['pages', 'seccomp pages'])('gets an exception for a bad pointer: %s', async (steps) => {
    const tool = `
      onEnter('hipFree', ({ ptr }, call) => {
        memory.write(ptr, Buffer.from('hi\\0'));
        log(memory.readText(ptr), memory.read(ptr + 4094n, 4), memory.read(ptr, 8192).length);
        attempt(() => memory.write(ptr + 4096n, Buffer.from('read-only')));
        attempt(() => memory.read(ptr + 8190n, 4));
        attempt(() => memory.readText(ptr + 4096n));
        attempt(() => memory.pointer('int32', 8n).value);
        attempt(() => memory.pointer('int32', 1n << 63n).value = 1);
        attempt(() => memory.pointer('int32', 0n).value);
        attempt(() => memory.read(ptr, 2 ** 40));
        call.skip(hipError_t.hipSuccess);
      });`;
    expect(await underScript(tool, steps)).toEqual(
      matching(
        /^hi aaaa 8192$/,
        /cannot write 9 bytes at 0x/,
        /cannot read 4 bytes at 0x/,
        /cannot read text at 0x/,
        /cannot read 4 bytes at 0x8$/,
        /4 bytes at 0x8000000000000000$/,
        /the pointer is null/,
        /at most \d+ bytes/,
        /^pages hi$/,
      ),
    );
  });

  it("types an address by a kernel's element types, and takes only bytes as data", async () => {
    const tool = `
      onEnter('hipSetDevice', () => {
        const one = memory.lend(Float32Array.of(1, 0));
        log(...['float32', 'bool', 'pointer'].map((type) => memory.pointer(type, one).value));
        log(memory.pointer('bfloat16', one).at(1).value.toString(16));
        for (const data of [[1, 2], 'hi', new ArrayBuffer(2)]) {
          attempt(() => memory.write(one, data));
          attempt(() => memory.lend(data));
        }
      });`;
    const lines = await underScript(tool, 'device 0');
    expect(lines.slice(0, 2)).toEqual([`1 false ${0x3f800000}`, '3f80']);
    expect(lines.filter((line) => line.startsWith('TypeError: the data must be a typed array'))).toHaveLength(
      6,
    );
  });

  it('is refused values that do not fit, and what is out of place', async () => {
    const tool = `
      let kept;
      onEnter('hipMalloc', (args, call) => {
        kept = { args, call, pointer: args.ptr, copy: { ...args } };
        for (const size of [-1n, 1n << 64n, 1.5, '1']) attempt(() => (args.size = size));
        attempt(() => (args.sise = 1n));
        attempt(() => call.skip(2 ** 32));
        attempt(() => (call.result = 0));
      });
      onExit('hipMalloc', (_, call) => attempt(() => call.skip(0)));
      onEnter('hipSetDevice', () => {
        for (const use of [() => kept.args.size, () => (kept.args.size = 1n), () => kept.call.id, () => kept.pointer.value])
          attempt(use);
        log(kept.copy.size);
      });`;
    expect(await underScript(tool, 'malloc 4096 device 0')).toEqual(
      matching(
        /^RangeError: size must be from 0 to 18446744073709551615, not -1n$/,
        /^RangeError: size/,
        /^TypeError: size must be an integer, not 1.5$/,
        /^TypeError: size must be an integer/,
        /no field sise; did you mean size\?/,
        /^RangeError: the result/,
        /no result before the call/,
        /has been made already/,
        /^malloc 0 4096$/,
        ...Array<RegExp>(4).fill(/valid only until it returns/),
        /^4096$/,
        /^device 0$/,
      ),
    );
  });

  it('is reported if it returns a promise, or throws what is no error', async () => {
    const tool = scriptTool(`
      onEnter('hipMalloc', (args) => { args.size *= 2n; return Promise.reject(new Error('late')); });
      onEnter('hipMalloc', () => { throw Object.create(null); });`);
    const { stdout, stderr } = succeeded(await runApp([tool], 'malloc 4096'));
    expect(stdout).toBe('malloc 0 4096\n');
    expect(linesOf(stderr)).toEqual(matching(/tool\.ts:2:.*cannot be async/, /tool\.ts:3:.*hook threw/));
  });

  it("serves more threads than there are slots, and the runtime's own threads", async () => {
    const tool = `
      const next = new Map();
      const ids = new Set();
      onEnter('hipApiName', (args, call) => {
        if (args.id === 42) return log('callback', hip.hipGetErrorName(2));
        if (args.id !== (next.get(call.thread) ?? 0)) log('out of order');
        next.set(call.thread, args.id + 1);
        ids.add(call.id);
      });
      onFinish(() => log(next.size, ids.size));`;
    expect(await underScript(tool, 'threads 600 3 callback')).toEqual([
      'callback hipErrorOutOfMemory',
      '600 1800',
    ]);
  });

  it('can be added and removed by a timer, while the program talks to no hook', async () => {
    const tool = `
      const start = onEnter('hipSetDevice', () => {
        start.remove();
        setTimeout(() => {
          const forge = onExit('hipRuntimeGetVersion', (args) => {
            args.runtimeVersion.value = 1;
            setTimeout(() => forge.remove(), 10);
          });
        }, 10);
      });`;
    expect(await underScript(tool, 'device 0 await-forged 1 await-forged 0')).toEqual([
      'device 0',
      'forged 1',
      'forged 0',
    ]);
  });
});

describe('hip.* and hsa.*', () => {
  it('call the real functions, with lent memory', async () => {
    const tool = `
      onEnter('hipDeviceSynchronize', () => {
        const buffer = { value: 0n };
        const data = Float32Array.from({ length: 100_000 }, (_, index) => index);
        const back = new Float32Array(data.length);
        const size = BigInt(data.byteLength);
        log(
          hip.hipMalloc(buffer, size),
          hip.hipMemcpy(buffer.value, data, size, hipMemcpyKind.hipMemcpyHostToDevice),
          hip.hipMemcpy(back, buffer.value, size, hipMemcpyKind.hipMemcpyDeviceToHost),
          back.every((value, index) => value === index),
        );
        const properties = { value: {} };
        log(hip.hipGetDeviceProperties(properties, 0), properties.value.gcnArchName.slice(0, 3));
        const version = new Uint16Array(1);
        log(hsa.hsa_system_get_info(hsa_system_info_t.HSA_SYSTEM_INFO_VERSION_MAJOR, version), version);
        attempt(() => hip.hipMalloc(buffer));
        attempt(() => hip.hipSetDevice(2 ** 31));
        attempt(() => hip.hipMaloc);
      });`;
    expect(await underScript(tool, 'sync')).toEqual(
      matching(
        /^0 0 0 true$/,
        /^0 gfx$/,
        /^0 1$/,
        /takes 2 arguments, not 1/,
        /^RangeError/,
        /did you mean hipMalloc/,
        /^sync 0$/,
      ),
    );
  });

  it('can be asked what they have', async () => {
    const tool = `
      log('hipMalloc' in hip, 'hipMaloc' in hip, 'hsa_init' in hip, Object.hasOwn(hsa, 'hsa_init'));
      log(Object.keys(hip).includes('hipGetDeviceProperties'), Object.keys(hsa).includes('hipMalloc'));`;
    expect(await underScript(tool, 'sync')).toEqual(['true false false true', 'true false', 'sync 0']);
  });

  it('throw where they could deadlock, or have no thread', async () => {
    const tool = `
      attempt(() => hip.hipDeviceSynchronize());
      onEnter('hsa_signal_create', (args) => {
        if (args.initial_value !== 777n) return;
        attempt(() => hip.hipDeviceSynchronize());
        attempt(() => hsa.hsa_init());
      });
      observe('hipDeviceSynchronize', () => attempt(() => hip.hipDeviceSynchronize()));`;
    const lines = await underScript(tool, 'signal sync');
    expect(lines.filter((line) => !/^(signal|sync)/.test(line))).toEqual(
      matching(/only inside a hook/, /could deadlock.*hsa_signal_create/, /^no error$/, /only inside a hook/),
    );
  });

  it('throw in a hook on __hipRegister*', async () => {
    const tool = scriptTool(
      `onEnter('__hipRegisterFatBinary', () => attempt(() => hip.hipDeviceSynchronize()));`,
    );
    const result = await hipxOnGpu(['run', tool], [await compile(demoSource)]);
    expect(quietly(result)[0]).toMatch(/could deadlock.*__hipRegisterFatBinary/);
  });
});

describe('observe', () => {
  it('gives values as they were at the call, read-only and for good', async () => {
    const tool = `
      const seen = [];
      observe(['hipModuleLoad', 'hipMalloc', 'hipMemGetInfo'], (args, call) => seen.push({ args, call }));
      onEnter('hipMemGetInfo', (args, call) => { args.total.value = 5n; call.skip(hipError_t.hipSuccess); });
      onFinish(() => {
        const [first, next, good, bad, info] = seen;
        log(first.args.fname, next.args.fname, first.call.name, first.call.result !== 0);
        log(good.args.size, good.args.ptr.value !== 0n, good.call.result, good.call.skipped);
        log(info.args.total.value, info.call.skipped);
        attempt(() => bad.args.ptr.value);
        attempt(() => (good.args.size = 1n));
        attempt(() => (good.args.ptr.value = 1n));
      });`;
    expect((await underScript(tool, 'load malloc 4096 malloc -1 info')).slice(5)).toEqual(
      matching(
        /^\/no\/first \/no\/next hipModuleLoad true$/,
        /^4096 true 0 false$/,
        /^5 true$/,
        /was not recorded/,
        /cannot be changed/,
        /cannot be changed/,
      ),
    );
  });

  it("drops nothing when the buffer fills, and keeps each thread's order", async () => {
    const tool = `
      const next = new Map();
      observe('hipApiName', ({ id }, { thread }) => {
        if (id === (next.get(thread) ?? 0)) next.set(thread, id + 1);
      });
      onFinish(() => log(...next.values()));`;
    expect(await underScript(tool, 'threads 3 60000')).toEqual(['60000 60000 60000']);
  });

  it('drops and counts when lossy, and never holds the program up', async () => {
    // The first delivery lasts until the program has ended.
    const tool = scriptTool(`
      import { readFileSync } from 'node:fs';
      let seen = 0;
      const hasEnded = (pid) => readFileSync('/proc/' + pid + '/stat', 'utf8').includes(') Z');
      const observer = observe('hipApiName', (_, { pid }) => {
        try {
          while (seen === 0 && !hasEnded(pid)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
        } catch {}
        seen++;
      }, { lossy: true });
      onFinish(() => log(seen + observer.dropped, observer.dropped > 0));`);
    const { stdout, stderr } = succeeded(await runApp([tool], 'threads 1 100000'));
    expect(stdout).toBe('100000 true\n');
    expect(stderr).toMatch(/^hipx: .*observe\(hipApiName\) hook dropped \d+ calls\n$/);
  });

  it('delivers what it owes when it is removed, and no more', async () => {
    const tool = `
      let seen = 0;
      const observer = observe('hipApiName', () => seen++);
      onEnter('hipSetDevice', () => { observer.remove(); log(seen); });
      onFinish(() => log(seen));`;
    expect(await underScript(tool, 'threads 1 5 device 0 threads 1 5')).toEqual(['5', 'device 0', '5']);
  });
});

it('onFinish is awaited, is told the status, and cannot change it', async () => {
  const tool = scriptTool(`
    onFinish(() => { throw new Error('first'); });
    onFinish(() => log('removed')).remove();
    onFinish(async ({ status, signal }) => { await new Promise((done) => setTimeout(done, 20)); log(status, String(signal)); });`);
  const { status, stdout, stderr } = await runApp([tool], 'device 0 exit 3');
  expect({ status, stdout }).toEqual({ status: 3, stdout: 'device 0\n3 null\n' });
  expect(stderr).toMatch(/tool\.ts:2:\d+: the onFinish hook threw: first/);
});

it("a tool gets the running SDK as 'hipx/core' too, and none of hipx's own ABI", async () => {
  const tool = `
    import * as all from 'hipx';
    import * as core from 'hipx/core';
    log(core.onEnter === onEnter, require('hipx/core').onEnter === onEnter, 'hipError_t' in core);
    log('own:', ...Object.keys(all).filter((name) => name.startsWith('hipx_')));`;
  expect(await underScript(tool, 'sync')).toEqual(['true true false', 'own:', 'sync 0']);
});

it.each(['run', 'trace'])('hipx %s goes on past each onFinish that can never settle', async (verb) => {
  const HIPX_TOOLS = scriptTool(`
    onFinish(() => new Promise(() => {}));
    onFinish(() => new Promise(() => {}));
    onFinish(() => log('last'));`);
  const program = [await compileApp(), 'device', '0', 'exit', '3'];
  const { status, stdout, stderr } = await hipxOnGpu([verb], program, { env: { HIPX_TOOLS } });
  expect({ status, stdout }).toEqual({ status: 3, stdout: 'device 0\nlast\n' });
  expect(stderr.match(/can never settle/g)).toHaveLength(2);
});

describe('afterHook', () => {
  it('runs while the program goes on, and before its next hook', async () => {
    const tool = `
      import { readFileSync } from 'node:fs';
      const writes = (pid: number) => /syscw: \\d+/.exec(readFileSync('/proc/' + pid + '/io', 'utf8'))[0];
      onExit('hipSetDevice', (_, { pid }) => {
        const before = writes(pid);
        afterHook(() => { while (writes(pid) === before); log('work'); });
      });
      onEnter('hipDeviceSynchronize', () => log('next hook'));`;
    expect(await underScript(tool, 'device 0 sync')).toEqual(['device 0', 'work', 'next hook', 'sync 0']);
  });

  it('needs a hook, cannot reach the program, and fails as its hook would', async () => {
    const tool = scriptTool(`
      attempt(() => afterHook(() => {}));
      onEnter('hipSetDevice', () => afterHook(() => hip.hipGetLastError()));
      onExit('hipSetDevice', () => afterHook(() => Promise.reject(new Error('late'))));`);
    const { stdout, stderr } = succeeded(await runApp([tool], 'device 0 device 0'));
    expect(linesOf(stdout)).toEqual([
      'Error: afterHook works only inside a hook that the program waits for',
      'device 0',
      'device 0',
    ]);
    expect(stderr.match(/^hipx: .*/gm)).toEqual(
      matching(/onEnter.* threw.*only inside a hook/, /onExit.* threw.*cannot be async/),
    );
  });
});
