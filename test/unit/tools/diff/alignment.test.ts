import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import { commonSubsequence } from '../../../../sdk/ts/tools/diff/alignment/subsequence.js';
import { diff, type Memory, type Program } from './simulated-run.js';

function longestLength(a: readonly number[], b: readonly number[]): number {
  let row = new Array<number>(b.length + 1).fill(0);
  for (const item of a) {
    const next = [0];
    for (const [at, other] of b.entries())
      next.push(item === other ? row[at]! + 1 : Math.max(row[at + 1]!, next[at]!));
    row = next;
  }
  return row[b.length]!;
}

function checkedLength(a: readonly number[], b: readonly number[]): number {
  const matches = commonSubsequence(a, b);
  const ascends = ([x, y]: readonly [number, number], at: number): boolean =>
    at === 0 || (x > matches[at - 1]![0] && y > matches[at - 1]![1]);
  expect(matches.every((match, at) => a[match[0]] === b[match[1]] && ascends(match, at))).toBe(true);
  return matches.length;
}

describe('the common subsequence', () => {
  it('is the longest for short sequences', () => {
    const keys = fc.array(fc.nat(5), { maxLength: 30, size: 'max' });
    fc.assert(
      fc.property(keys, keys, (a, b) => checkedLength(a, b) === longestLength(a, b)),
      { seed: 8, numRuns: 300 },
    );
  });

  it('finds nearly all of a long one with thousands of insertions', () => {
    const a = fc.sample(fc.integer({ min: 0, max: 20 }), { seed: 8, numRuns: 30_000, unbiased: true });
    const b = a.flatMap((key, at) => (at % 10 === 0 ? [a[at >> 1]!, key] : key));
    expect(checkedLength(a, b)).toBeGreaterThan(0.999 * a.length);
  });
});

describe('independent work', () => {
  const STEPS = 4;
  const order = (lanes: number): fc.Arbitrary<number[]> => {
    const turns = Array.from({ length: lanes * STEPS }, (_, turn) => turn % lanes);
    return fc.shuffledSubarray(turns, { minLength: turns.length });
  };
  type Layout = 'streams' | 'threads' | 'streams that share a buffer';

  /** Three lanes run the same kernel on their own data. Streams and threads are numbered by first use. */
  const program =
    (layout: Layout, orders: number[][], fault?: [lane: number, step: number]): Program =>
    (run, isB) => {
      const shared = layout === 'streams that share a buffer' ? run.alloc(48) : undefined;
      const memories = [0, 1, 2].map(() => shared ?? run.alloc(48));
      const turns = orders[Number(isB)]!;
      const done = [0, 0, 0];
      for (const lane of turns) {
        const [memory, step] = [memories[lane]!, done[lane]!++];
        const number = [...new Set(turns)].indexOf(lane);
        const isFaulty = isB && lane === fault?.[0] && step === fault[1];
        if (step === 0)
          run.launch(
            'start',
            [memory, lane],
            () => memory.floats.fill(100 * lane + 1, 4 * lane, 4 * lane + 4),
            layout === 'threads' ? { thread: number } : { stream: number },
          );
        run.launch(
          'step',
          [memory],
          () => (memory.floats[4 * lane]! += isFaulty ? 0.5 : 1),
          layout === 'threads' ? { thread: number } : { stream: number },
        );
      }
    };

  it.each<Layout>(['streams', 'threads', 'streams that share a buffer'])(
    'of %s may be interleaved in any way',
    (layout) => {
      const property = fc.property(order(3), order(3), fc.nat(2), fc.nat(STEPS - 1), (a, b, lane, step) => {
        expect(diff(program(layout, [a, b])).lines).toEqual(['Traces match exactly!']);
        const value = 100 * lane + step + 2;
        expect(diff(program(layout, [a, b], [lane, step])).lines[0]).toMatch(
          new RegExp(
            `^First divergence: Kernel #\\d+ \\(step\\): .*idx ${4 * lane}: ${value} vs ${value - 0.5}\\)`,
          ),
        );
      });
      fc.assert(property, { seed: 8, numRuns: 40 });
    },
  );

  it("may be shared out among a pool's threads in any way", () => {
    const { verdict } = diff((run, isB) => {
      const memory = run.alloc(4);
      run.fill(memory, 0);
      for (let step = 0; step < 6; step++)
        run.launch('step', [memory], () => memory.floats[0]!++, { thread: isB ? step % 2 : step >> 2 });
    });
    expect(verdict).toBe('same');
  });

  it('may overlap, and be seen half done', () => {
    const overlapping =
      (result: number): Program =>
      (run, isB) => {
        const memory = run.alloc(8);
        run.fill(memory, 0);
        const first = run.launch('left', [memory], () => memory.floats.set(isB ? [1, result] : [1]));
        run.launch('right', [memory], () => memory.floats.set([1, isB ? result : 2]), {
          stream: 1,
          overlaps: [first],
        });
      };
    expect(diff(overlapping(2)).verdict).toBe('same');
    expect(diff(overlapping(3)).verdict).toBe('different');
  });
});

describe('extra operations', () => {
  const add = (memory: Memory, amount: number) => (): number => (memory.floats[0]! += amount);

  it('leave a later fault where it is', () => {
    const property = fc.property(fc.nat(9), fc.nat(9), fc.boolean(), (extraAt, faultAt, inB) => {
      const { lines } = diff((run, isB) => {
        const memory = run.alloc(4);
        run.fill(memory, 0);
        for (let step = 0; step < 10; step++) {
          if (step === extraAt && isB === inB) {
            const extra = run.alloc(4);
            run.fill(extra, 0);
            run.launch('step', [extra, 99], add(extra, 1));
          }
          run.launch('step', [memory, step], add(memory, isB && step === faultAt ? 2 : 1));
        }
      });
      const number = faultAt + Number(!inB && extraAt <= faultAt);
      expect(lines[0]).toBe(
        `First divergence: Kernel #${number} (step): Arg 0: 1 float value differs (first: idx 0: ${faultAt + 1} vs ${faultAt + 2})`,
      );
      expect(lines.filter((line) => line.startsWith('  Only in'))).toEqual([`  Only in ${inB ? 'B' : 'A'}`]);
    });
    fc.assert(property, { seed: 8, numRuns: 40 });
  });

  it('are not made up where a faulty step looks like the next one', () => {
    const { lines } = diff((run, isB) => {
      const memory = run.alloc(4);
      run.fill(memory, 0);
      for (let step = 0; step < 10; step++)
        run.launch('step', [memory], add(memory, isB && step === 3 ? 2 : 1));
    });
    expect(lines[0]).toContain('First divergence: Kernel #3 (step): Arg 0');
  });
});
