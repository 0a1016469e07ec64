import fc from 'fast-check';
import { expect, it } from 'vitest';

import { RangeTable, TABLE } from '../../../../sdk/ts/tools/check/memory/range-table.js';
import { hostRangesIn } from '../../../../sdk/ts/tools/check/runtime-memory.js';

/** As the probes look it up. */
function isIn({ words }: RangeTable, address: bigint): boolean {
  return Object.values(TABLE).some(({ first, heads, shift }) => {
    for (
      let entry = first + (Number(address >> BigInt(shift)) % heads);
      entry !== 0;
      entry = Number(words[4 * entry + 3])
    ) {
      const [start = 0n, end = 0n] = words.subarray(4 * entry);
      if (start <= address && address < end) return true;
    }
    return false;
  });
}

it('finds just the ranges that are in the table, though their granules collide', () => {
  // Each far step is a whole turn of both tables.
  const start = fc
    .tuple(fc.nat(3), fc.nat(2 ** 23))
    .map(([far, near]) => (BigInt(far + 1) << 40n) + BigInt(near));
  const size = fc.oneof(fc.integer({ min: 1, max: 9000 }), fc.integer({ min: 1, max: 2 ** 23 }));
  const table = new RangeTable();
  const property = fc.property(fc.array(fc.tuple(start, size, fc.boolean()), { maxLength: 20 }), (steps) => {
    const ranges = steps.map(([from, bytes, stays]) => ({ start: from, end: from + BigInt(bytes), stays }));
    for (const range of ranges) table.put(range, range);
    for (const range of ranges) if (!range.stays) table.remove(range);
    for (const address of ranges.flatMap((each) => [each.start - 1n, each.start, each.end - 1n, each.end]))
      expect(isIn(table, address)).toBe(
        ranges.some((each) => each.stays && each.start <= address && address < each.end),
      );
    for (const range of ranges) table.remove(range);
  });
  fc.assert(property, { seed: 1 });
});

it('says when it is full', () => {
  const table = new RangeTable();
  for (let count = 0; !table.isFull; count++) {
    const start = BigInt(count) << 18n;
    table.put({}, { start, end: start + 2n ** 18n - 1n });
    expect(count).toBeLessThan(2 ** 14);
  }
});

it("takes the host's readable memory, but for the GPU's and the allocations", () => {
  const maps = [
    '1000-5000 rw-p 00000000 00:00 0 [heap]',
    '5000-6000 ---p 00000000 00:00 0',
    '6000-7000 rw-s 00000000 00:05 12 /dev/dri/renderD128',
    '7000-8000 r--p 00000000 08:01 34 /usr/lib/a b.so',
  ].join('\n');
  const taken = (address: bigint): { address: bigint; size: bigint }[] =>
    address === 0x1000n ? [{ address: 0x2000n, size: 0x1000n }] : [];
  expect([...hostRangesIn(maps, taken)]).toEqual([
    { address: 0x1000n, size: 0x1000n },
    { address: 0x3000n, size: 0x2000n },
    { address: 0x7000n, size: 0x1000n },
  ]);
});
