import fc from 'fast-check';
import { expect, it } from 'vitest';

import { pausedTimeOf } from '../../../sdk/ts/formats/trace/pauses.js';
import type { Source } from '../../../sdk/ts/formats/trace/source.js';
import { BusyTime } from '../../../sdk/ts/tools/stats/busy-time.js';
import { type Column, shortened, table } from '../../../sdk/ts/tools/stats/table.js';

const seed = 20_261_231;
const intervals = fc.array(fc.tuple(fc.nat(200), fc.integer({ min: 1, max: 30 })), {
  minLength: 1,
  maxLength: 40,
});

/** A "#" for each nanosecond in which something runs. */
function picture(all: readonly (readonly [number, number])[]): string {
  const cells = Array<string>(230).fill(' ');
  for (const [start, length] of all) cells.fill('#', start, start + length);
  return cells.join('');
}

it('busy time and the longest gaps are exact, in whatever order work comes', () => {
  const property = fc.property(intervals, (all) => {
    const time = new BusyTime<number>(3);
    for (const [start, length] of all) time.add(start, start + length, () => start);
    const { busy, gaps, isLowerBound } = time.settle();
    const drawn = picture(all).trim();
    const lengths = (drawn.match(/ +/g) ?? []).map(({ length }) => length).sort((a, b) => b - a);
    expect([busy, isLowerBound]).toEqual([drawn.replaceAll(' ', '').length, false]);
    expect(gaps.map(({ duration }) => duration)).toEqual(lengths.slice(0, 3));
    for (const { start, duration, label } of gaps) expect(label).toBe(start + duration);
  });
  fc.assert(property, { seed });
});

it('with little room, busy time is exact or says that it is a lower bound', () => {
  const property = fc.property(intervals, (all) => {
    const time = new BusyTime<number>(3, 4);
    for (const [start, length] of all) time.add(start, start + length, () => start);
    const { busy, isLowerBound } = time.settle();
    const exact = picture(all).replaceAll(' ', '').length;
    expect(isLowerBound ? busy <= exact : busy === exact).toBe(true);
  });
  fc.assert(property, { seed });
});

it.each([
  [80, 'void ns::sort<Config<256, Pair<int, float>>, true>(float const*, int)'],
  [60, 'ns::sort<Config<256, Pair<int, float>>, true>(…)'],
  [44, 'ns::sort<Config<256, Pair<…>>, true>(…)'],
  [30, 'ns::sort<Config<…>, true>(…)'],
  [20, 'ns::sort<…>(…)'],
])('in %i columns, a kernel is named %s', (room, expected) => {
  expect(shortened('void ns::sort<Config<256, Pair<int, float>>, true>(float const*, int)', room)).toBe(
    expected,
  );
});

it('any name is made to fit, and one that fits is left alone', () => {
  const names = fc.string({ unit: fc.constantFrom(...'ab_<>(), …='), maxLength: 200 });
  const property = fc.property(names, fc.integer({ min: 24, max: 120 }), (name, room) => {
    if (name.length <= room) expect(shortened(name, room)).toBe(name);
    else expect(shortened(name, room).length).toBeLessThanOrEqual(room);
  });
  fc.assert(property, { seed, numRuns: 500 });
});

it.each([40, 60, 90])('a table fits %i columns, and keeps its totals and shapes', (width) => {
  const columns: Column<object>[] = [
    ['Total', () => '81.2 us'],
    ['Bar', () => '#'.repeat(30), 1],
  ];
  const text = table('Kernels', columns, [{ name: `grid=2x3x1 block=4x2x1 ${'k'.repeat(90)}` }], width);
  expect(Math.max(...text.split('\n').map(({ length }) => length))).toBeLessThanOrEqual(width);
  expect(text).toMatch(/81\.2 us[^]*grid=2x3x1 block=4x2x1 kkk/);
  expect(text.includes('#')).toBe(width === 90);
});

it("time is paused outside the periods, and during the program's own pauses", () => {
  // Traced are 110-120, 125-130, 135-140, 145-150 and so on, but the program has paused from 127 to 136.
  const source = {
    process: {
      description: {
        periods: [
          [10, 10, 1],
          [5, 5, 0],
        ],
      },
    },
    pauses: [
      { at: 127n, isPaused: true },
      { at: 136n, isPaused: false },
    ],
    describedTime: () => 100n,
    timeOf: Number,
  };
  const pausedIn = pausedTimeOf(source as unknown as Source);
  expect([pausedIn(111, 119), pausedIn(115, 126), pausedIn(100, 150), pausedIn(128, 137)]).toEqual([
    0, 5, 29, 8,
  ]);
});
