import { expect, it } from 'vitest';

import { needsVirtualGpu, release } from '../../../support/index.js';
import { cppTool, launches, script } from './harness.js';

const SNAPSHOTS = `onLaunch('add', (launch) => {
  if (!launch.captured) launch.snapshot(({ buffers: [{ before, after }] }) => note([before.read()[0], after.read()[0]]));
});`;
const CAPTURED_STEPS = [0, 1, 2, 12, 13, 14, 24];
const steps = (values: number[]): number[][] =>
  values.slice(1).map((value, index) => [values[index] ?? 0, value]);

it('reads and writes memory once earlier work has ended, and again after the kernel', async () => {
  const tool = script(`onLaunch('add', (launch) => {
    const [values] = launch.args;
    note(attempt(() => values.read()));
    launch.before(() => {
      note(values.read());
      values.write(Float32Array.of(50), 1);
      launch.args[1] = 20;
      note([() => values.read(Float32Array, 5), () => values.write(new Float32Array(2), 3),
        () => deviceMemory.read(values, 17), () => deviceMemory.read(8n, 1)].map(attempt));
    });
    launch.after(() => note([values.read(Float32Array, 2, 1), [...values.pieces(Float32Array, 3)], attempt(() => launch.skip())]));
  });`);
  expect(await launches('ordered', tool)).toEqual({
    output: ['22 70 24 25'],
    notes: [
      expect.stringContaining('reach it in before(...) or after(...)'),
      [2, 3, 4, 5],
      [
        expect.stringContaining('there are 4'),
        expect.stringContaining('there are 4'),
        expect.stringContaining('its allocation ends after 16'),
        expect.stringContaining('nothing is allocated there'),
      ],
      [[70, 24], [[22, 70, 24], [25]], 'the call has been made already'],
    ],
    messages: '',
  });
});

it('does the same in C++', async () => {
  const { output } = await launches('ordered', await cppTool(), { env: { TOOL: 'reach' } });
  expect(output).toEqual(['before 2', 'after 60: 0', '12 60 14 15']);
});

it('reaches large, pinned, managed and pooled memory, and around a cooperative launch', async () => {
  const tool = script(`
    const sum = (memory) => [...memory.pieces(Float32Array, 400000)].reduce((total, piece) => piece.reduce((a, b) => a + b, total), 0);
    onLaunch((launch) => {
      launch.snapshot(({ buffers: [{ range, before, after }] }) => note([range.allocation.kind, sum(before), sum(after), range.read().reduce((a, b) => a + b)]));
    });`);
  expect((await launches('memory-kinds', tool)).notes).toEqual([
    ['device', 1_500_000, 1_500_004, 1_500_004],
    ['pinned', 2, 6, 6],
    ['managed', 2, 6, 6],
    ['device', 2, 6, 6],
    ['device', 6, 10, 10],
  ]);
});

it('never ruins a capture, says what cannot be done, and sees the graph read-only', async () => {
  const tool = script(`
    onLaunch('mark', (launch) => {
      launch.before(() => note(launch.args[0].read()));
      launch.after(() => note([launch.result, ...launch.args[0].read()]));
      launch.snapshot(({ buffers }) => note(buffers[0].after.read()));
    });
    onCopy((copy) => { if (copy.captured) note([copy.direction, attempt(() => copy.after(() => {}))]); });
    onLaunch('add', (launch) => {
      const { index, captured, inGraph, args } = launch;
      note([launch.function, index, captured, inGraph, args[1]]);
      if (args[1] !== 10 || index > 2) return;
      note([() => launch.after(() => {}), () => args[0].read(), () => { args[1] = 100; }, () => { launch.grid.y = 1; }].map(attempt));
    });
    onLaunch('add', (launch) => { if (launch.index === 2) note(launch.args[1]); });`);
  const capturing = expect.stringContaining('captured into a graph') as unknown;
  const captured = (amount: number): unknown[] => ['hipLaunchKernel', 0, true, false, amount];
  const replayed = (amount: number, index: number): unknown[] => [
    'hipGraphLaunch',
    index,
    false,
    true,
    amount,
  ];
  expect(await launches('capture', tool)).toEqual({
    output: ['204 204'],
    notes: [
      ...[captured(1), [0], [0, 511], [511], captured(1), ['deviceToHost', capturing], captured(10)],
      [capturing, capturing, 'done', 'done'],
      ...[1, 1, 100].map(replayed),
      100,
      ...[1, 1, 100].map((amount, index) => replayed(amount, index + 3)),
    ],
    messages: '',
  });
});

it("refuses to change or stop for a graph's kernel", async () => {
  const tool = script(`onLaunch('add', (launch) => {
    if (launch.index === 1) note([() => launch.after(() => {}), () => launch.args[0].read(),
      () => { launch.args[1] = 0; }, () => { launch.grid.x = 2; }, () => launch.skip()].map(attempt));
  });`);
  const { output, notes } = await launches('capture', tool);
  const unchangeable = "a graph's kernel cannot be changed";
  const useSnapshot = expect.stringContaining('snapshot') as unknown;
  expect(notes).toEqual([[useSnapshot, useSnapshot, unchangeable, unchangeable, unchangeable]]);
  expect(output).toEqual(['24 24']);
});

it.each<Record<string, string>>([
  {},
  { AMD_DIRECT_DISPATCH: '0' },
  { HSA_ENABLE_SDMA: '0' },
  { HIPX_VGPU_LARGE_BAR: '1' },
])("takes snapshots around each of a graph's kernels, with %o", async (env) => {
  expect(await launches('capture', script(SNAPSHOTS), { env })).toEqual({
    output: ['24 24'],
    notes: steps(CAPTURED_STEPS),
    messages: '',
  });
});

it('takes the snapshot of just one of two identical nodes, beside those of a C++ tool', async () => {
  const tool = script(SNAPSHOTS.replace('!launch.captured', 'launch.index === 4'));
  const { output, notes } = await launches('capture', [tool, await cppTool()], { env: { TOOL: 'snapshot' } });
  expect(notes).toEqual([[13, 14]]);
  expect(output).toEqual([
    ...steps(CAPTURED_STEPS).map((step, index) => `${index}: ${step.join(' to ')}`),
    '24 24',
  ]);
});

it('stops in the middle of a graph when the hook removes itself', async () => {
  const { output } = await launches('capture', await cppTool(), { env: { TOOL: 'once' } });
  expect(output).toEqual(['saw 0', '24 24']);
});

it("follows a graph's order, its updates, disabled nodes and child graphs", async () => {
  const tool = script(`onLaunch((launch) => launch.snapshot(({ buffers: [{ before, after }] }) =>
    note([launch.args[1], after.read()[0] - before.read()[0]])));`);
  const amounts = [1, 2, 1, 20, 50, 2, ...(release.atLeast('5.7') ? [2] : []), 300, 50, 2];
  const { notes, messages } = await launches('edited-graph', tool);
  expect({ notes, messages }).toEqual({ notes: amounts.map((amount) => [amount, amount]), messages: '' });
});

it('keeps the snapshots of many threads, streams and devices apart', async (context) => {
  needsVirtualGpu(context, 'it needs two GPUs');
  const tool = script(`onLaunch((launch) => launch.snapshot(({ buffers: [{ range, before, after }] }) =>
    note([before.read()[0], after.read()[0], launch.device, range.allocation.device, launch.index])));`);
  const notes = (await launches('threads', tool, { gpus: 2 })).notes as [
    number,
    number,
    number,
    number,
    number,
  ][];
  const expected = Array.from({ length: 60 }, (_, index) => {
    const worker = Math.floor(index / 5);
    const before = 100 * worker + (index % 5);
    return [before, before + 1, worker % 2, worker % 2];
  });
  expect(notes.sort(([a], [b]) => a - b).map((each) => each.slice(0, 4))).toEqual(expected);
  expect(new Set(notes.map((each) => each[4]))).toEqual(new Set(expected.keys()));
});

it("reads and writes a few bytes with a kernel, as an SDMA engine would pass by the GPU's caches", async (context) => {
  needsVirtualGpu(context, 'it reads the log of the virtual GPU');
  const tool = script(`onLaunch('add', ({ args: [values] }) => {
    console.error('from here');
    deviceMemory.write(values, Float32Array.of(5));
    note(deviceMemory.readArray(Float32Array, values, 1));
    console.error('to here');
  });`);
  const { notes, messages } = await launches('nan', tool, { env: { HIPX_VGPU_LOG: '1' } });
  const [log] = /from here[^]*to here/.exec(messages) ?? [];
  expect(notes).toEqual([[5]]);
  expect(log).toContain('dispatch');
  expect(log).not.toContain('SDMA');
});
