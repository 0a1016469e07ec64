import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import type { ComparisonSettings } from '../../../../sdk/ts/tools/diff/compare.js';
import { isClose, Piece, plainCounter } from '../../../../sdk/ts/formats/recording/memory/piece.js';
import { parseTypeRule } from '../../../../sdk/ts/formats/recording/type-rules.js';
import { CHUNK_BYTES } from '../../../../sdk/ts/formats/recording/content-format.js';
import { ELEMENT_TYPES, formatValue } from '../../../../sdk/ts/formats/recording/element-types.js';
import { diff } from './simulated-run.js';

/** What the report says of a kernel that writes `a` in one run and `b` in the other. */
function outputs(
  element: string | null,
  a: ArrayBufferView,
  b: ArrayBufferView,
  options?: ComparisonSettings,
): string | undefined {
  const { lines } = diff((run, isB) => {
    const memory = run.alloc(a.byteLength);
    run.fill(memory, 0x11);
    run.launch('k', [{ memory, element }], () => memory.bytes.set(new Uint8Array((isB ? b : a).buffer)));
  }, options);
  return lines[0]?.replace('First divergence: Kernel #0 (k): Arg 0: ', '');
}

const SAME = 'Traces match exactly!';
const floats = (...values: number[]): Float32Array => Float32Array.from(values);

describe('types', () => {
  it("may be given by the SDK's names", () => {
    const names = ['float16', 'float32', 'float64'].map((name) => parseTypeRule(`gemm:2=${name}`).type.name);
    expect(names).toEqual(['half', 'float', 'double']);
  });

  it.each([
    [
      'float16',
      Uint16Array.of(0, 0x3c00),
      Uint16Array.of(0, 0x8001),
      '1 half value differs (first: idx 1: 1 vs -5.96046e-08)',
    ],
    [
      'bfloat16',
      Uint16Array.of(0x3fc0),
      Uint16Array.of(0xff80),
      '1 bfloat16 value differs (first: idx 0: 1.5 vs -inf)',
    ],
    [
      'float32',
      floats(1, 0, 2),
      floats(1, -0.372549, 3),
      '2 float values differ (first: idx 1: 0 vs -0.372549)',
    ],
    ['float32', floats(1), floats(1 + 2 ** -23), '1 float value differs (first: idx 0: 1 vs 1.0000001)'],
    [
      'float64',
      Float64Array.of(1e300),
      Float64Array.of(1e-7),
      '1 double value differs (first: idx 0: 1e+300 vs 1e-07)',
    ],
    ['int8', Int8Array.of(-1), Int8Array.of(1), '1 int8 value differs (first: idx 0: -1 vs 1)'],
    [
      'uint32',
      Uint32Array.of(4e9),
      Uint32Array.of(1),
      '1 uint32 value differs (first: idx 0: 4000000000 vs 1)',
    ],
    [
      'int64',
      BigInt64Array.of(2n ** 60n),
      BigInt64Array.of(2n ** 60n + 1n),
      '1 int64 value differs (first: idx 0: 1152921504606846976 vs 1152921504606846977)',
    ],
    [null, floats(1), floats(1.5), '1 uint8 value differs (first: idx 2: 128 vs 192)'],
  ])('compares %s as such', (element, a, b, expected) => {
    expect(outputs(element, a, b)).toBe(expected);
  });

  it.each(['float', '0=float', 'k:0=float32'])('takes the type from --type %s', (rule) => {
    expect(outputs(null, floats(1), floats(1.5), { types: [parseTypeRule(rule)] })).toContain(
      'float value differs (first: idx 0: 1 vs 1.5)',
    );
  });

  it("lets only a rule that names the argument override the kernel's type", () => {
    const withRule = (rule: string): string | undefined =>
      outputs('float32', floats(1), floats(2), { types: [parseTypeRule(rule)] });
    expect(['int32', 'other:0=int32', '0=int32'].map((rule) => withRule(rule)?.split(' ')[1])).toEqual([
      'float',
      'float',
      'int32',
    ]);
    expect(() => parseTypeRule('0=flaot')).toThrow(/one of half, bfloat16, float/);
  });

  it('counts exactly the elements that differ, wherever the pointer and the chunks lie', () => {
    const count = CHUNK_BYTES / 2;
    const offset = fc.constantFrom(0, 2, 4, 260, CHUNK_BYTES - 4);
    const property = fc.property(
      offset,
      offset,
      fc.uniqueArray(fc.nat(count - 1), { minLength: 1 }),
      (inA, inB, faults) => {
        const { lines } = diff((run, isB) => {
          const start = isB ? inB : inA;
          const memory = run.alloc(start + 4 * count);
          run.launch('k', [{ memory, offset: start }], () => {
            for (let index = 0; index < count; index++)
              memory.bytes.writeFloatLE(index + 1, start + 4 * index);
            if (isB) for (const index of faults) memory.bytes.writeFloatLE(-1, start + 4 * index);
          });
        });
        const first = Math.min(...faults);
        expect(lines).toContain(
          `  Arg 0: ${faults.length} post-exec diffs (first: idx ${first}: ${first + 1} vs -1)`,
        );
      },
    );
    fc.assert(property, { seed: 8, numRuns: 25 });
  });

  it("prints as printf's %g does", () => {
    const printed = [100000, 999999.5, 1234567, 0.0001, 0.00001234, -0, 2.5].map((value) =>
      formatValue(value, ELEMENT_TYPES.double),
    );
    expect(printed).toEqual(['100000', '1e+06', '1.23457e+06', '0.0001', '1.234e-05', '-0', '2.5']);
  });
});

describe('tolerances', () => {
  it('applies to floating-point values, and never to integers', () => {
    expect(outputs('float32', floats(1, 1000), floats(1.01, 1000.5), { atol: 0.02 })).toContain(
      '1 float value differs (first: idx 1',
    );
    expect(outputs('float32', floats(1, 1000), floats(1.01, 1000.5), { rtol: 0.001 })).toContain(
      '1 float value differs (first: idx 0',
    );
    expect(outputs('float32', floats(1, 1000), floats(1.01, 1000.5), { atol: 0.02, rtol: 0.001 })).toBe(
      'Traces match within the tolerance.',
    );
    expect(outputs('float16', Uint16Array.of(0x3c00), Uint16Array.of(0x3c01), { rtol: 0.001 })).toBe(
      'Traces match within the tolerance.',
    );
    expect(outputs('int32', Int32Array.of(1000), Int32Array.of(1001), { atol: 5, rtol: 1 })).toContain(
      '1000 vs 1001',
    );
  });

  it('never covers a NaN or an infinity', () => {
    const huge = { atol: 1e308, rtol: 1e308 };
    expect(outputs('float32', floats(NaN, Infinity, Infinity), floats(1, -Infinity, 3e38), huge)).toBe(
      '3 float values differ (first: idx 0: nan vs 1)',
    );
  });

  it('tells zeros and NaNs apart only when asked to', () => {
    const [a, b] = [Uint32Array.of(0x7fc00000, 0), Uint32Array.of(0xffc00001, 0x80000000)];
    expect(outputs('float32', a, b)).toBe(SAME);
    expect(outputs('float32', a, b, { bitwise: true })).toBe(
      '2 float values differ (first: idx 0: nan(0x7fc00000) vs nan(0xffc00001))',
    );
  });

  it('is reflexive and symmetric, and exact without a tolerance', () => {
    const tolerance = fc.double({ min: 0, max: 10, noNaN: true });
    const property = fc.property(fc.double(), fc.double(), tolerance, tolerance, (a, b, atol, rtol) => {
      expect(isClose(a, a, atol, rtol)).toBe(true);
      expect(isClose(a, b, atol, rtol)).toBe(isClose(b, a, atol, rtol));
      expect(isClose(a, b, 0, 0)).toBe(a === b || Object.is(a, b));
    });
    fc.assert(property, { seed: 8, numRuns: 500 });
  });
});

it('finds each excuse amid floats that all differ, wherever it lies', () => {
  const ADDRESS_HIGH = 0x7f00;
  const [one, nan, negativeZero] = [0x3f800000, 0x7fc00000, 1 << 31];
  const side = (): { now: Piece; initial: Piece } => ({ now: new Piece(), initial: new Piece() });
  const [a, b] = [side(), side()];
  const count = plainCounter(a, b, [0x5500, 0x7fff]);
  const LENGTH = 11;
  const cases: [x: number, y: number, expected: number][] = [
    [one, one, LENGTH - 1],
    [ADDRESS_HIGH, one, -1],
    [nan, nan + 1, -1],
    [nan, one, LENGTH],
    [negativeZero, 0, -1],
    [one + 8, one, -1],
    [one, one + 9, -1],
  ];
  for (const [x, y, expected] of cases) {
    for (let at = 0; at < LENGTH; at++) {
      for (const [{ now, initial }, step, word] of [
        [a, 0, x],
        [b, 1, y],
      ] as const) {
        now.words.fill(one + 1 + step).fill(word, at, at + 1);
        initial.words.fill(one + 8 + step);
      }
      expect(count(LENGTH, { atol: 0, rtol: 0, bitwise: false })).toBe(expected);
    }
  }
});

it('gives the first value of a piece that came up earlier behind another difference', () => {
  const { lines } = diff((run, isB) => {
    const memory = run.alloc(2 * CHUNK_BYTES);
    run.fill(memory, 0x11);
    run.launch('spoil', [memory], () => memory.floats.fill(isB ? 1 : 2).fill(isB ? 3 : 4, CHUNK_BYTES / 4));
    run.launch('mend', [memory], () => memory.floats.fill(5, 0, CHUNK_BYTES / 4));
  });
  expect(lines.at(-1)).toContain('16384 post-exec diffs (first: idx 16384: 4 vs 3)');
});
