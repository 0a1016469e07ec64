import { expect, it } from 'vitest';

import { shortFloatBits, shortFloatValues } from '../../../sdk/ts/api/short-floats.js';

it.each([
  ['float16', 0x7c00],
  ['bfloat16', 0x7f80],
] as const)('rounds to the nearest %s, and to the even one of two', (type, infinity) => {
  const values = shortFloatValues(type);
  const bitsOf = (value: number): number => shortFloatBits(value, type, 'x');
  for (let bits = 0; bits < infinity - 1; bits += 37) {
    const [low, high] = [values[bits] as number, values[bits + 1] as number];
    const between = [0, 0.49, 0.5, 0.51].map((share) => low + share * (high - low));
    expect([...between, -low].map(bitsOf)).toEqual([bits, bits, bits + (bits % 2), bits + 1, 0x8000 + bits]);
  }
  expect([bitsOf(Infinity), values[bitsOf(NaN)]]).toEqual([infinity, NaN]);
  expect(() => bitsOf(1e39)).toThrow(RangeError);
});
