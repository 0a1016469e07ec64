import { expect, it } from 'vitest';

import { release, skipBefore } from '../../../support/index.js';
import { cppTool, memoryCase, script } from './harness.js';

it('gives each copy its true direction, its bytes and its stream', async () => {
  const tool = script(`
    const end = ({ allocation, offset }) => allocation ? allocation.kind + (offset ? '+' + offset : '') : 'pageable';
    onCopy((copy) => {
      if (copy.size < 4096n) note([copy.size, copy.direction, end(copy.src), end(copy.dst), copy.stream, copy.isAsync].join(' '));
    });`);
  const { output, notes } = await memoryCase('copies', tool);
  const stream = output[0] ?? '';
  expect(notes).toEqual([
    '1 hostToDevice pageable device 0 false',
    '2 deviceToHost device+8 pageable 0 false',
    '3 deviceToDevice device device 0 false',
    '4 hostToHost pageable pinned 0 false',
    `5 hostToDevice pinned device ${stream} true`,
    `6 deviceToHost device pinned ${stream} true`,
    `7 hostToDevice registered managed ${stream} false`,
    '8 hostToDevice pageable device 2 false',
    '9 hostToDevice pageable device 0 false',
    `10 deviceToHost device pinned ${stream} true`,
    '11 deviceToDevice device device 0 false',
    '12 hostToDevice pageable device+4 0 false',
    '13 deviceToHost device pageable 0 false',
    '14 hostToDevice pageable device 0 false',
    '15 deviceToHost device+65 pageable 0 false',
    `16 deviceToDevice device device+289 ${stream} true`,
    ...(release.atLeast('7.2')
      ? [`17 hostToDevice pinned device ${stream} true`, `18 deviceToHost device pinned ${stream} true`]
      : []),
  ]);
});

it('describes each fill, and shows what it wrote', async () => {
  const tool = script(`onFill((fill) => fill.after(() => {
    const bytes = fill.dst.read();
    note([fill.size, fill.value, fill.valueSize, fill.dst.size, bytes[0], bytes.filter(Boolean).length, fill.result]);
  }));`);
  expect((await memoryCase('fills', tool)).notes).toEqual([
    [3, 1, 1, 3, 1, 3, 0],
    [6, 0x202, 2, 6, 2, 6, 0],
    [12, 0xffffffff, 4, 12, 255, 12, 0],
    [15, 4, 1, 37, 4, 15, 0],
    [16, 5, 1, 84, 5, 16, 0],
  ]);
});

const CHANGED = ['10 bytes', '9 1 2 9 9', 'hipErrorNotSupported'];

it('changes an allocation, a fill, a copy and a free', async () => {
  const tool = script(`
    onAlloc({ before: true }, (request) => { request.size += 4n; });
    onAlloc((alloc) => note([alloc.size, attempt(() => { alloc.size = 1n; })]));
    onFill((fill) => {
      note([() => { fill.size = 3n; }, () => { fill.value = 65536; }].map(attempt));
      Object.assign(fill, { value: 9, size: 10n });
    });
    onCopy((copy) => { if (copy.direction === 'hostToDevice') copy.dst = copy.dst.address + 2n; });
    onFree((free) => free.skip(hipError_t.hipErrorNotSupported));`);
  expect(await memoryCase('changes', tool)).toEqual({
    output: CHANGED,
    notes: [
      [10, expect.stringContaining('{ before: true }')],
      [expect.stringContaining('a multiple of 2'), expect.stringContaining('from 0 to 65535')],
    ],
    messages: '',
  });
});

it('does the same in C++', async () => {
  const outcome = await memoryCase('changes', await cppTool(), { env: { TOOL: 'memory' } });
  expect(outcome).toMatchObject({ output: CHANGED, messages: '' });
});

it('sees each allocation that succeeds and each free, with its kind and size', async () => {
  const tool = script(`
    onAlloc(({ id, kind, size }) => note(['alloc', id, kind, size]));
    onFree(({ allocation }) => note(['free', allocation?.id ?? 'unknown']));`);
  const { output, notes } = await memoryCase('allocations', tool);
  const pitch = Number(output[0]);
  const made = [
    ['device', 3 * pitch],
    ['device', 6 * pitch],
    ['managed', 200],
    ['pinned', 300],
    ['device', 400],
    ['registered', 500],
  ];
  expect(notes).toEqual([
    ['alloc', 1, 'device', 100],
    ['free', 1],
    ['free', 'unknown'],
    ...made.flatMap((each, index) => [
      ['alloc', index + 2, ...each],
      ['free', index + 2],
    ]),
  ]);
});

it('follows and reads memory that the program maps itself', async (context) => {
  skipBefore(context, '6.4', 'it has no working virtual memory management');
  const tool = script(`
    onAlloc(({ kind, size, device }) => note([kind, size, device]));
    onFree((free) => {
      free.before(() => note(deviceMemory.read(free.address, 2).join()));
      free.after(() => note(deviceMemory.allocationAt(free.address)?.id ?? 0));
    });`);
  expect(await memoryCase('mapped', tool)).toMatchObject({
    messages: '',
    notes: [['mapped', 2 << 20, 0], '6,6', 0],
  });
});

it('knows allocations that were made before the first hook', async () => {
  const tool = script(`const once = onEnter('hipMemset', () => {
    once.remove();
    onFill(({ dst }) => note([dst.allocation.kind, dst.allocation.size, dst.offset]));
  });`);
  expect((await memoryCase('fills', tool)).notes).toEqual(
    [16, 32, 64, 256].map((offset) => ['device', 4096, offset]),
  );
});

it("follows a hook's own allocation and free, which no tool sees", async () => {
  const tool = script(`
    onAlloc(({ id }) => note(['alloc', id]));
    onFree(() => note('free'));
    const own = { value: 0n };
    const known = () => deviceMemory.allocationAt(own.value + 70n);
    onEnter('hipMemset', () => hip.hipMalloc(own, 77n));
    onEnter('hipMemset2D', () => { note({ ...known(), address: known().address === own.value }); hip.hipFree(own.value); });
    onEnter('hipMemset3D', () => note(known() ?? 'gone'));`);
  // Memory that hipx had to ask HIP about would have the id 0.
  expect(await memoryCase('fills', tool)).toMatchObject({
    notes: [['alloc', 1], { address: true, size: 77, kind: 'device', device: 0, id: 2 }, 'gone'],
    messages: '',
  });
});

it("names an allocation's caller in C++, although it is not exported", async () => {
  const { output } = await memoryCase('leaks', await cppTool(), { env: { TOOL: 'stacks' } });
  expect(output[0]).toBe('4096 in (anonymous namespace)::forgetful(unsigned long)');
});
