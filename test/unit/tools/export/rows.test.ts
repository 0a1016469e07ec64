import fc from 'fast-check';
import { expect, it } from 'vitest';

import { Rows } from '../../../../sdk/ts/tools/export/rows.js';

const SEED = 7;

it("keeps a stream's work in one row, though records overtake each other", () => {
  const rows = new Rows();
  const starts = Array.from({ length: 5000 }, (_, index) => 10 * (index ^ 7));
  expect(new Set(starts.map((start) => rows.place(start, start + 9)))).toEqual(new Set([0]));
});

it('never puts slices that overlap in one row', () => {
  const slice = fc
    .tuple(fc.nat(20_000), fc.nat(12))
    .map(([start, length]) => ({ start, end: start + length }));
  const property = fc.property(fc.array(slice, { maxLength: 2000, size: 'max' }), (slices) => {
    const rows = new Rows();
    const placed = slices.map((each) => ({ ...each, row: rows.place(each.start, each.end) }));
    placed.sort((a, b) => a.row - b.row || a.start - b.start || a.end - b.end);
    const overlaps = placed.filter(({ row, end }, index) => {
      const next = placed[index + 1];
      return next?.row === row && next.start < end;
    });
    expect(overlaps).toEqual([]);
  });
  fc.assert(property, { seed: SEED, numRuns: 30 });
});
