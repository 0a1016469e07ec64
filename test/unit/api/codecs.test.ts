import { inspect } from 'node:util';

import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import { CapturedMemory } from '../../../sdk/ts/api/captured.js';
import { snapshot } from '../../../sdk/ts/api/codec.js';
import { Codecs } from '../../../sdk/ts/api/codecs.js';
import type { Field, Type, TypeTables } from '../../../sdk/ts/api/schema.js';
import { LocalStorage } from '../../../sdk/ts/api/storage.js';

const options = { seed: 20_240_611 };
const int = (size: number, signed = false): Type => ({ kind: 'int', size, signed });
const record = (name: string): Type => ({ kind: 'record', name });

const tables: TypeTables = {
  enums: {},
  records: {
    Pair: {
      size: 8,
      union: false,
      fields: [
        { name: 'small', offset: 0, type: int(1) },
        { name: 'large', offset: 4, type: int(4, true) },
      ],
    },
    Either: {
      size: 8,
      union: true,
      fields: [
        { name: 'whole', offset: 0, type: int(8) },
        { name: 'pair', offset: 0, type: record('Pair') },
      ],
    },
    Outer: {
      size: 32,
      union: false,
      fields: [
        { name: 'pairs', offset: 0, type: { kind: 'array', element: record('Pair'), length: 2 } },
        { name: 'either', offset: 16, type: record('Either') },
        { name: 'label', offset: 24, type: { kind: 'array', element: { kind: 'char' }, length: 4 } },
        { name: 'real', offset: 28, type: { kind: 'float', size: 4 } },
      ],
    },
  },
};
const codecs = new Codecs(tables);

type Pair = { small: number; large: number };
type Outer = { pairs: Pair[]; either: { whole: bigint; pair: Pair }; label: string; real: number };

const over = (bytes: Uint8Array): LocalStorage =>
  new LocalStorage(new CapturedMemory(() => []), new DataView(bytes.buffer));
const bytesOfLength = (length: number): fc.Arbitrary<Uint8Array> =>
  fc.uint8Array({ minLength: length, maxLength: length });
const asInteger = (bytes: Uint8Array): bigint =>
  bytes.reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
const outerIn = (bytes: Uint8Array): Outer => codecs.of(record('Outer')).read(over(bytes), 0) as Outer;

describe('an integer field', () => {
  const whole = fc.constantFrom(1, 2, 4, 8).map((size) => ({ size, bits: undefined }));
  const partial = fc
    .record({ shift: fc.nat(7), width: fc.integer({ min: 1, max: 57 }) })
    .map((bits) => ({ size: bits.width > 32 ? 8 : 4, bits }));
  /** Near a power of two, where the limits are. */
  const values = fc.tuple(fc.integer({ min: -3, max: 1 }), fc.bigInt(-2n, 2n), fc.constantFrom(1n, -1n));

  it('takes what fits and changes only its own bits, or refuses and changes nothing', () => {
    fc.assert(
      fc.property(
        fc.oneof(whole, partial),
        fc.boolean(),
        values,
        bytesOfLength(16),
        ({ size, bits }, signed, near, bytes) => {
          const { shift, width } = bits ?? { shift: 0, width: 8 * size };
          const value = near[2] * 2n ** BigInt(Math.max(0, width + near[0])) + near[1];
          const fields: Field[] = [{ name: 'field', offset: 3, type: int(size, signed), bits }];
          const struct = codecs.ofRecord('S', { size: 16, union: false, fields }).read(over(bytes), 0) as {
            field: bigint;
          };
          const before = asInteger(bytes);
          const lowest = signed ? -(2n ** BigInt(width - 1)) : 0n;
          if (value < lowest || value >= lowest + 2n ** BigInt(width)) {
            expect(() => (struct.field = value)).toThrow(RangeError);
            expect(asInteger(bytes)).toBe(before);
          } else {
            struct.field = value;
            expect(struct.field).toBe(size === 8 ? value : Number(value));
            const [start, mask] = [BigInt(24 + shift), 2n ** BigInt(width) - 1n];
            expect(asInteger(bytes)).toBe((before & ~(mask << start)) | ((value & mask) << start));
          }
        },
      ),
      { ...options, numRuns: 1000 },
    );
  });

  it.each([1.5, NaN, Infinity, 2 ** 53, '1', null, undefined, true, {}])('refuses %j', (value) => {
    for (const size of [4, 8]) {
      expect(() => codecs.of(int(size)).write(over(new Uint8Array(8)), 0, value, 'n')).toThrow(
        /^n must be an integer/,
      );
    }
  });
});

describe('a struct', () => {
  it('is copied byte for byte from another', () => {
    fc.assert(
      fc.property(bytesOfLength(32), bytesOfLength(32), (from, to) => {
        codecs.of(record('Outer')).write(over(to), 0, outerIn(from), 'outer');
        expect(to).toEqual(from);
      }),
      options,
    );
  });

  it("keeps all of a union through a plain copy, despite one member's padding", () => {
    fc.assert(
      fc.property(bytesOfLength(32), (from) => {
        const copy = outerIn(new Uint8Array(32));
        copy.either = snapshot(outerIn(from).either) as Outer['either'];
        expect(copy.either.whole).toBe(asInteger(from.subarray(16, 24)));
      }),
      options,
    );
  });

  it('can be spread, listed, printed and swapped like any object', () => {
    const outer = outerIn(new Uint8Array(32));
    outer.pairs = [{ small: 1, large: -2 }];
    outer.pairs[1] = { ...(outer.pairs[0] as Pair), small: 3 };
    outer.pairs = [...outer.pairs].reverse();
    expect(JSON.stringify(outer.pairs)).toBe('[{"small":3,"large":-2},{"small":1,"large":-2}]');
    expect(inspect(outer.pairs[0])).toBe('{ small: 3, large: -2 }');
    expect(Object.keys(outer)).toEqual(['pairs', 'either', 'label', 'real']);
    expect(['label' in outer, 'storage' in outer]).toEqual([true, false]);
  });

  it.each<[(outer: Outer) => unknown, RegExp]>([
    [(outer) => (outer.pairs = [{ small: 1, large: 2 ** 31 }]), /pairs\[0\]\.large must be from/],
    [(outer) => (outer.pairs = Array<Pair>(3)), /a list of at most 2/],
    [(outer) => (outer.pairs[2] = { small: 0, large: 0 }), /index must be from 0 to 1/],
    [(outer) => (outer.either.pair = { small: 1, larg: 1 } as never), /no field larg; did you mean large/],
    [(outer) => (outer.label = 'four'), /at most 3 bytes/],
    [(outer) => (outer.label = 'éé'), /at most 3 bytes/],
    [(outer) => (outer.label = 'a\0'), /no zero character/],
    [(outer) => (outer.real = 1e39), /range of a float/],
  ])('is left as it was by %s', (change, message) => {
    const bytes = new Uint8Array(32).fill(7);
    expect(() => change(outerIn(bytes))).toThrow(message);
    expect(bytes).toEqual(new Uint8Array(32).fill(7));
  });
});
