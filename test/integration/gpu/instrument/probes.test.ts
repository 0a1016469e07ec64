// What a probe is given, what it can do, and how a tool hears of it.
import { expect, it } from 'vitest';

import type { KernelCoverage } from '../../../../sdk/ts/core.js';
import { compileText, gpu, run, scratchDir, succeeded } from '../../../support/index.js';
import { toolOf } from '../code/support.js';
import { appSource, lineOf, runApp, runTool } from './support.js';

const range = (count: number): number[] => [...Array(count).keys()];

/** The checksum that the app prints, once these words have changed. */
function checksum(changes: Record<number, number>): string {
  const sum = range(4096).reduce(
    (before, index) => (Math.imul(before, 31) + (changes[index] ?? (index * 7) % 251)) | 0,
    0,
  );
  return (sum >>> 0).toString(16).padStart(8, '0');
}

const FIRST_POINTER = `let data = 0n; hipx.onLaunch((launch) => void (data = launch.pointers[0].address));`;

it("gives each lane's address in every space, with the line", async () => {
  type Seen = {
    file: string;
    line: number;
    named: string;
    space: number;
    kind: number;
    bytes: number;
    thread: number;
    at: number;
  };
  const { seen, stderr } = await runTool<Seen>(
    `${FIRST_POINTER}
    const send = hipx.compileProbe('HIPX_PROBE void send(hipx::Access a, hipx::Channel out) { out.send(a.address, a.bytes, a.kind, a.space); }');
    const out = hipx.channel(['u64', 'u32', 'u32', 'u32'], ([address, bytes, kind, space], { site: { instruction }, thread }) => {
      const { file, line, access } = instruction;
      seen.push({ file, line, named: access.space, space, kind, bytes, thread: thread.x, at: Number(space ? address : address - data) });
    });
    hipx.onInstrument('spaces', ({ instructions }) => instructions.forEach((each) => each.access && each.before(send, out)));`,
    ['spaces'],
  );
  expect(stderr).toBe('');
  const [GLOBAL, LDS, SCRATCH, LOAD, STORE, ATOMIC] = [0, 1, 2, 0, 1, 2];
  const on = (word: string, named: string): number[][] =>
    seen
      .filter((each) => each.file === appSource && each.line === lineOf(word) && each.named === named)
      .map(({ thread, space, kind, bytes, at }) => [thread, space, kind, bytes, at])
      .sort((a, b) => (a[0] ?? 0) - (b[0] ?? 0) || (a[4] ?? 0) - (b[4] ?? 0));
  const threads = range(64);
  const waves = gpu.gfx === 'gfx1100' ? [0, 32] : [0];
  expect(on('SCALAR', 'scalar').filter(([, , , bytes]) => bytes === 4)).toEqual(
    waves.map((t) => [t, GLOBAL, LOAD, 4, 4 * 2053]),
  );
  expect(on('GLOBAL', 'global')).toEqual(threads.map((t) => [t, GLOBAL, LOAD, 4, 8 * t + 4]));
  expect(on('LDS', 'lds')).toEqual(threads.map((t) => [t, LDS, STORE, 4, 4 * t + 12]));
  expect(on('PAIR', 'lds')).toEqual(
    threads.flatMap((t) => [t, t + 70].map((word) => [t, LDS, LOAD, 4, 4 * word])),
  );
  const own = on('SCRATCH', 'scratch')[0]?.[4] ?? NaN;
  expect(own).toBeLessThan(64);
  expect(on('SCRATCH', 'scratch')).toEqual(threads.map((t) => [t, SCRATCH, STORE, 4, own + 4 * (t % 8)]));
  expect(on('FLAT', 'flat')).toEqual(
    threads.map((t) => [t, [LDS, SCRATCH, GLOBAL][t % 3], LOAD, 4, t % 3 === 1 ? own + 4 * (t % 8) : 4 * t]),
  );
  expect(on('BUFFER', 'buffer')).toEqual(range(40).map((t) => [t, GLOBAL, LOAD, 4, 4 * t + 8]));
  // It was inlined from HIP's headers.
  expect(on('ATOMIC', 'global')).toEqual(threads.map((t) => [t, GLOBAL, ATOMIC, 4, 4 * (1024 + t)]));
});

it('runs in each thread at the entry and the exit, with ids that the kernel never asked for, and with arguments', async () => {
  const { seen, stdout } = await runTool<string>(
    `const hello = hipx.compileProbe(\`HIPX_PROBE void hello(hipx::Channel out, int a, float b, double c, int64_t d, bool e) {
      out.send(a, b, c, d, e, blockDim.y * 10 + gridDim.y, threadIdx.z * 10 + blockIdx.z);
    }\`);
    const out = hipx.channel(['i32', 'f32', 'f64', 'i64', 'u32', 'u32', 'u32'], (values, { site, block: b, thread: t }) =>
      seen.push([site.offset ?? 'exit', b.x, b.y, b.z, t.x, t.y, t.z, ...values].join(' ')));
    hipx.onInstrument(/^fill$/, (kernel) => {
      kernel.atEntry(hello, out, -3, 1.5, 0.1, -(2n ** 40n), true);
      kernel.atExit(hello, out, -3, 1.5, 0.1, -(2n ** 40n), true);
    });`,
    ['grid', 'mixed'],
  );
  const expected = [0, 'exit'].flatMap((where) =>
    range(12).flatMap((b) =>
      range(90).map((t) => {
        const [blockZ, threadZ] = [Math.floor(b / 6), Math.floor(t / 30)];
        const ids = [b % 2, (b >> 1) % 3, blockZ, t % 10, Math.floor(t / 10) % 3, threadZ];
        return [where, ...ids, -3, 1.5, 0.1, -(2 ** 40), 1, 33, 10 * threadZ + blockZ].join(' ');
      }),
    ),
  );
  expect(seen.sort()).toEqual(expected.sort());
  expect(stdout).toContain(`grid ${checksum([9, 9, 9, 9, 9])}`);
});

it('reads masks, pairs and the dispatch packet', async () => {
  const { seen } = await runTool<string>(
    `${FIRST_POINTER}
    const look = hipx.compileProbe(\`HIPX_PROBE void look(hipx::Channel out, uint64_t lanes, uint64_t base) {
      if (hipx::isFirstLane()) out.send(lanes, base, hipx::dispatch().blockSize[0], *(const uint64_t*)hipx::dispatch().arguments);
    }\`);
    const out = hipx.channel(['u64', 'u64', 'u32', 'u64'], ([lanes, base, size, first]) => seen.push(String([lanes, base - data, size, first - data])));
    hipx.onInstrument(({ instructions }) => {
      const store = instructions.find(({ access }) => access?.kind === 'store');
      store.before(look, out, 'exec', /s\\[\\d+:\\d+\\]/.exec(store.text)[0]);
    });`,
    ['fill'],
  );
  expect(seen).toEqual(['31,0,64,0']);
});

it('gives what a store writes, keeps values for the wave, and tells where an address comes from', async () => {
  const { seen, stderr } = await runTool<unknown>(
    `const keep = hipx.compileProbe('HIPX_PROBE void keep() { hipx::setWaveValue<3>(77); __syncthreads(); }');
    const send = hipx.compileProbe(\`HIPX_PROBE void send(hipx::Channel out, hipx::Stored stored, uint32_t tag) {
      if (threadIdx.x == 4) out.send(stored.words[0], uint32_t{stored.isKnown}, hipx::waveValue<3>(), tag);
    }\`);
    const count = hipx.compileProbe('HIPX_PROBE void count(uint64_t* lanes) { atomicAdd(lanes, 1); }');
    const out = hipx.channel(['u32', 'u32', 'u32', 'u32'], (values) => seen.push(values));
    hipx.onInstrument((kernel) => {
      const [load, store] = ['load', 'store'].map((kind) => kernel.instructions.find(({ access }) => access?.kind === kind));
      seen.push([load.hasFixedAddress, store.hasFixedAddress, store.addressArguments, store.hasOwnLine]);
      try { store.before(keep); } catch ({ message }) { seen.push(message); }
      const lanes = kernel.counters(1);
      kernel.atEntry(keep);
      store.before(send, out, 5);
      store.beforeInAllLanes(count, lanes);
      hipx.onFinish(() => console.error(String(lanes.read()[0])));
    });`,
    ['fill'],
  );
  expect(seen).toEqual([[true, false, [0], true], expect.stringContaining('has barriers'), [9, 1, 77, 5]]);
  expect(stderr).toBe(gpu.gfx === 'gfx1100' ? '32\n' : '64\n');
});

it('lets several tools write registers and hold back accesses in one copy', async () => {
  const change = toolOf(`
    const add = hipx.compileProbe('HIPX_PROBE void add(uint32_t& value, uint32_t amount) { value += amount; }');
    hipx.onInstrument('fill', ({ instructions }) => {
      const load = instructions.find(({ text }) => /^s_load_(dword|b32) .*0x8$/.test(text));
      load.after(add, /s\\d+/.exec(load.text)[0], 100);
      const store = instructions.find(({ access }) => access?.kind === 'store');
      store.before(add, store.text.split(', ')[1], 1000);
    });`);
  const guard = (condition: string): string =>
    toolOf(`
      const allow = hipx.compileProbe('HIPX_PROBE bool allow(hipx::Access a) { return ${condition}; }');
      hipx.onInstrument((kernel) => kernel.instructions.find(({ access }) => access?.kind === 'store').guard(allow));`);
  const result = await runApp(
    ['run', change, guard('a.address % 8 == 0'), guard('threadIdx.x != 2')],
    ['fill'],
  );
  expect(result).toMatchObject({ stderr: '', stdout: `fill ${checksum({ 0: 1109, 4: 1109 })}\n` });
});

it('lets a launch choose the original, in a graph too, and counts it', async () => {
  const { seen, stderr } = await runTool<number | KernelCoverage>(
    `let counter;
    for (const _ of [1, 2]) hipx.onLaunch((launch) => void (launch.instrumented = launch.args[1] === 0));
    const handle = hipx.onInstrument((kernel) => void (counter = kernel.instructions.find((each) => each.access?.kind === 'store').block.count()));
    hipx.onLaunch((launch) => launch.inGraph || launch.captured || launch.after(() => seen.push(counter.read().lanes)));
    hipx.onFinish(() => seen.push(...handle.coverage().map(({ kernel, ...rest }) => rest)));`,
    ['fill', 'graph', 'fill'],
  );
  expect(stderr).toBe('');
  expect(seen).toEqual([
    0,
    10,
    { launches: 6, instrumented: 2, reasons: ['a tool chose other code for the launch'] },
  ]);
});

it('instruments the kernel that replaces another', async () => {
  const source = '#include <hip/hip_runtime.h>\n__global__ void fill(int* data, int) { data[7] = 1; }';
  const replacement = await compileText('other-fill.hip', source, { kind: 'code-object' });
  const tool = toolOf(`hipx.onInstrument(({ blocks }) => {
    const counter = blocks[0].count();
    hipx.onFinish(() => console.error(blocks.length, counter.read().lanes));
  });`);
  const result = await runApp(['run', '--replace-kernel', `fill=${replacement}`, tool], ['fill']);
  expect(result).toMatchObject({ stdout: `fill ${checksum({ 7: 1 })}\n`, stderr: '1 64\n' });
});

const SEND_STORES = `
  const send = hipx.compileProbe('HIPX_PROBE void send(hipx::Access a, hipx::Channel out) { out.send(a.address); }');
  hipx.onInstrument(({ instructions }) => instructions.forEach((each) => each.access?.kind === 'store' && each.before(send, out)));`;

it('delivers more than its ring holds while a hook waits for the GPU', async () => {
  const { seen, status } = await runTool<number>(
    `const blocks = new Set();
    let count = 0;
    const out = hipx.channel(['u64'], (_, { block }) => blocks.add(block.x) && count++);
    ${SEND_STORES}
    hipx.onExit('hipLaunchKernel', () => {
      hipx.hip.hipDeviceSynchronize();
      seen.push(count);
      out.flush();
      seen.push(count, blocks.size);
    });`,
    ['many'],
  );
  expect({ seen, status }).toEqual({ seen: [0, 10_000, 2000], status: 0 });
});

it('delivers what was sent before a fault, and says that the counters are lost', async (context) => {
  if (gpu.physical) context.skip('it makes the GPU fault');
  const { seen, status, stdout } = await runTool<string>(
    `${FIRST_POINTER}
    const out = hipx.channel(['u64'], ([address]) => seen.push(String(address - data)));
    ${SEND_STORES}
    hipx.onInstrument(({ blocks }) => {
      const counter = blocks[0].count();
      hipx.onFinish(() => { try { counter.read(); } catch ({ message }) { console.log(message); } });
    });`,
    ['wild'],
  );
  expect(stdout).toMatch(/the counters of process \d+ cannot be read/);
  expect(status).not.toBe(0);
  expect(seen).toEqual(['0', '4', '8', '12', '16']);
});

it("gives the compiler's message at the tool's line, and names each mistake of a tool", async () => {
  const { seen, stderr, stdout } = await runTool<string>(
    `const broken = hipx.compileProbe(
      \`HIPX_PROBE void broken() {
        missing();
      }\`);
    hipx.onInstrument((kernel) => {
      kernel.instructions.find((each) => each.access?.kind === 'store').guard(hipx.compileProbe('HIPX_PROBE bool no() { return false; }'));
      kernel.atEntry(broken);
    });
    const attempt = (action) => { try { action(); } catch ({ message }) { seen.push(message); } };
    const takes = hipx.compileProbe('HIPX_PROBE void takes(hipx::Access, uint32_t& value, hipx::Channel out) { out.send(1.5f); }');
    const out = hipx.channel(['u32'], () => seen.push('delivered'));
    hipx.onInstrument((kernel) => {
      const store = kernel.instructions.find(({ access }) => access?.kind === 'store');
      attempt(() => store.before(takes, 'v0'));
      attempt(() => store.before(takes, 7, out));
      attempt(() => store.before(takes, 'v200', out));
      attempt(() => store.before(takes, 'v[0:1]', out));
      attempt(() => store.before(takes, 'v0', 7));
      attempt(() => store.after(takes, 'v0', out));
      attempt(() => store.guard(takes, 'v0', out));
      attempt(() => kernel.instructions.at(-1).after(takes));
      attempt(() => kernel.atEntry(hipx.compileProbe('__device__ int n; HIPX_PROBE void f() { n++; }')));
      attempt(() => kernel.atEntry(hipx.compileProbe('HIPX_PROBE void f(int i) { volatile int a[99]; a[i] = 1; }'), 0));
      attempt(() => hipx.compileProbe('void f() {}'));
      attempt(() => hipx.channel(['int'], () => {}));
      store.before(takes, 'v0', out);
      hipx.onShutdown(() => attempt(() => store.block.count()));
    });
    hipx.onInstrument('fil', () => {});`,
    ['fill'],
  );
  // The hook that threw has left nothing behind.
  expect(stdout).toBe(`fill ${checksum([9, 9, 9, 9, 9])}\n`);
  expect(stderr).toMatch(
    /tool\.ts:9:\d+: the onInstrument hook threw: the probe does not compile:\n.*tool\.ts:5:9: error: use of undeclared identifier 'missing'/,
  );
  expect(stderr).toMatch(
    /tool\.ts:13:\d+: a probe sent values that do not fit the fields of its channel, \[u32\]/,
  );
  expect(stderr).toMatch(/onInstrument\('fil'\) matched no kernel that was launched.*fill/);
  expect(seen).toEqual(
    [
      /takes 2 arguments, not 1/,
      /argument 1 .* must be a register, since the probe writes to it/,
      /v200, which the kernel does not have/,
      /has 32 bits, and v\[0:1\] does not/,
      /argument 2 .* must be a channel/,
      /takes a hipx::Access, which is known only before/,
      /must return bool/,
      /no probe can go after s_endpgm/,
      /cannot have variables/,
      /cannot have a stack/,
      /exactly one function that is marked HIPX_PROBE/,
      /fields must be a list of/,
      /only while the onInstrument hook runs/,
    ].map((pattern): unknown => expect.stringMatching(pattern)),
  );
});

it('compiles a probe once, and keeps it for later runs', async () => {
  const cwd = scratchDir({ clang: '#!/bin/sh\necho >> runs\nexec clang-19 "$@"\n' });
  succeeded(await run('chmod', ['+x', 'clang'], { cwd }));
  const tool = toolOf(`
    const nothing = hipx.compileProbe('HIPX_PROBE void nothing() {}');
    hipx.onInstrument((kernel) => kernel.atEntry(nothing));`);
  const runs = async (): Promise<string> => {
    const result = await runApp(['run', tool], ['fill', 'mixed'], {
      cwd,
      env: { HIPX_CLANG: `${cwd}/clang` },
    });
    expect(result).toMatchObject({ status: 0, stderr: '' });
    return (await run('wc', ['-l', 'runs'], { cwd })).stdout;
  };
  // One to compile, and one to assemble.
  expect([await runs(), await runs()]).toEqual(['2 runs\n', '2 runs\n']);
});
