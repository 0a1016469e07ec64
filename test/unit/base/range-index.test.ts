import fc from 'fast-check';
import { expect, it } from 'vitest';

import { type Range, RangeIndex } from '../../../sdk/ts/base/range-index.js';

const amount = fc.integer({ min: 0, max: 20 }).chain((bits) => fc.bigInt(1n, 2n ** BigInt(bits)));
const range = fc.record({ address: amount, size: amount });

it('finds just the ranges that a search of all would', () => {
  const property = fc.property(fc.array(fc.tuple(range, fc.boolean())), range, (added, asked) => {
    const index = new RangeIndex<Range>();
    for (const [each] of added) index.add(each);
    for (const [each, stays] of added) if (!stays) expect(index.delete(each)).toBe(true);
    const expected = added
      .flatMap(([each, stays]) => (stays ? [each] : []))
      .filter(({ address, size }) => address < asked.address + asked.size && asked.address < address + size);
    expect(new Set(index.overlapping(asked.address, asked.size))).toEqual(new Set(expected));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
