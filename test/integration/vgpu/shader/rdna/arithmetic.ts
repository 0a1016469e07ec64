// The vector arithmetic that only RDNA3 has, the halves of its registers, and dual issue.
import { release } from '../../../../support/index.js';
import { greatest, least, field } from '../cases/bits.js';
import { extremum } from '../cases/float.js';
import {
  type Binary,
  real,
  type Reference,
  repeat,
  replaceHalf,
  split,
  tolerate,
  vector,
} from '../cases/operation.js';
import { BFLOAT, type Format, FORMATS, fused, product, sum } from '../floats.js';
import { ALL_LANES, type Case, type Machine, VCC } from '../machine.js';
import { interpret, type Kind, type Random, saturate } from '../values.js';

const { f16, f32 } = FORMATS;
const fmaOfHalves = real('f16', fused);

/** For what the assembler has no syntax for, such as high halves. */
function encoded(base: Case, words: readonly number[]): Case {
  return { ...base, code: `.long ${words.join(', ')}` };
}

const halfWords = [
  vector('v_mov_b16', 'u16 = u16', (a) => a, { operands: 'v0.l, v2.l' }),
  vector('v_not_b16', 'u16 = u16', (a) => ~a),
  vector('v_and_b16', repeat('u16', 2), (a, b) => a & b),
  vector('v_or_b16', repeat('u16', 2), (a, b) => a | b),
  vector('v_xor_b16', repeat('u16', 2), (a, b) => a ^ b),
  vector('v_cndmask_b16', 'u16 = u16 u16 flag', (a, b, _c, { flag }) => (flag ? b : a)),
  vector('v_cvt_u32_u16', 'u32 = u16', (a) => a),
  vector('v_cvt_i32_i16', 'i32 = i16', (a) => a),
  vector('v_fmac_f16', repeat('f16', 2), (a, b, _c, { old }) => fmaOfHalves(a, b, interpret('f16', old))),
  vector('v_fmamk_f16', repeat('f16', 2), (a, b) => fmaOfHalves(a, f16.round(10), b), {
    operands: 'v0, v2, 10.0, v4',
  }),
  vector('v_fmaak_f16', repeat('f16', 2), (a, b) => fmaOfHalves(a, b, f16.round(10)), {
    operands: 'v0, v2, v4, 10.0',
  }),
  {
    ...vector('v_pk_fmac_f16', repeat('u32', 2), () => 0n),
    model(machine: Machine, actual: Machine): void {
      for (const lane of machine.active) {
        for (const n of [0, 1]) {
          const half = (of: Machine, index: number): bigint => field(of.v(index, lane), 16 * n, 16, false);
          const value = fmaOfHalves(half(machine, 2), half(machine, 4), half(machine, 0));
          machine.setV(0, lane, replaceHalf(machine.v(0, lane), n, tolerate('f16', value, half(actual, 0))));
        }
      }
    },
  },
];

const difference = real('f16', (a, b) => sum(a, -b));

// Each has v0.h, v2.h and v4.l: in the short form by the top bit of a register's number, and in the long by op_sel.
const highHalves = [
  encoded(
    vector('v_sub_f16', 'f16 = u32 f16', (a, b) => difference(a >> 16n, b, 0n), { half: 1 }),
    [0x67000982],
  ),
  encoded(
    vector('v_sub_f16', 'f16 = u32 f16', (a, b) => difference(a >> 16n, b, 0n), { half: 1 }),
    [0xd5334800, 0x00020902],
  ),
  encoded(
    vector(
      'v_fmac_f16',
      'f16 = u32 f16',
      (a, b, _c, { old }) => fmaOfHalves(a >> 16n, b, field(old, 16, 16, false)),
      { half: 1 },
    ),
    [0x6d000982],
  ),
  encoded(
    vector('v_cvt_f32_f16', 'f32 = u32', (a) => f32.round(f16.value(a >> 16n))),
    [0x7e001782],
  ),
];

const bounds = [
  ...(['u32', 'i32'] as const).flatMap((kind) => [
    vector(`v_maxmin_${kind}`, repeat(kind, 3), (a, b, c) => least(greatest(a, b), c)),
    vector(`v_minmax_${kind}`, repeat(kind, 3), (a, b, c) => greatest(least(a, b), c)),
  ]),
  ...(['f16', 'f32'] as const).flatMap((kind) => {
    const [min, max] = [extremum(FORMATS[kind], 'min'), extremum(FORMATS[kind], 'max')];
    return [
      vector(`v_maxmin_${kind}`, repeat(kind, 3), (a, b, c) => min(max(a, b), c)),
      vector(`v_minmax_${kind}`, repeat(kind, 3), (a, b, c) => max(min(a, b), c)),
    ];
  }),
];

const zeroWins = real('f32', (a, b, c) => (a === 0 || b === 0 ? 0 + c : fused(a, b, c)));

function truncated(kind: Kind, bits: bigint): bigint {
  const value = Math.max(-1e6, Math.min(Math.trunc(f32.value(bits)), 1e6));
  return f32.isNan(bits) ? 0n : interpret('u16', saturate(kind, BigInt(value)));
}

function dotOfPairs(format: Format, a: bigint, b: bigint): number {
  const element = (word: bigint, n: number): number => format.value(field(word, 16 * n, 16, false));
  return element(a, 0) * element(b, 0) + element(a, 1) * element(b, 1);
}

const dotOfBfloats: Binary = (a, b, c) =>
  f32.flush(f32.round(dotOfPairs(BFLOAT, a, b) + f32.value(f32.flush(c))));

/** Small whole numbers, whose sums need no rounding until the end. */
function withWholeBfloats(base: Case): Case {
  return {
    ...base,
    prepare(machine: Machine, random: Random): void {
      const next = (): bigint => BFLOAT.round(random.below(200) - 100);
      for (const lane of ALL_LANES)
        for (const index of [2, 4, 6]) machine.setV(index, lane, next() | (next() << 16n));
    },
  };
}

const integerDots = [8, 4].flatMap((width) =>
  [0, 1, 2, 3].flatMap((signs) => {
    const exact: Binary = (a, b, c) => {
      for (let at = 0; at < 32; at += width)
        c += field(a, at, width, signs % 2 === 1) * field(b, at, width, signs > 1);
      return c;
    };
    const [name, modifiers] = [`v_dot${32 / width}_i32_iu${width}`, `neg_lo:[${signs % 2},${signs >> 1},0]`];
    return [
      vector(name, repeat('i32', 3), exact, { modifiers }),
      vector(name, repeat('i32', 3), (a, b, c) => saturate('i32', exact(a, b, c)), {
        modifiers: `${modifiers} clamp`,
      }),
    ];
  }),
);

const others = [
  vector('v_xor3_b32', repeat('u32', 3), (a, b, c) => a ^ b ^ c),
  vector('v_fma_dx9_zero_f32', repeat('f32', 3), zeroWins),
  vector('v_fmac_dx9_zero_f32', repeat('f32', 2), (a, b, _c, { old }) =>
    zeroWins(a, b, interpret('f32', old)),
  ),
  ...(['u16', 'i16'] as const).map((kind) =>
    vector(
      `v_cvt_pk_${kind}_f32`,
      'u32 = f32 f32',
      (a, b) => truncated(kind, a) | (truncated(kind, b) << 16n),
    ),
  ),
  vector(
    'v_dot2_f16_f16',
    'f16 = u32 u32 f16',
    (a, b, c) => f16.round(dotOfPairs(f16, a, b) + f16.value(c)),
    { ulps: 1 },
  ),
  vector('v_dot2_f32_bf16', 'f32 = u32 u32 f32', dotOfBfloats, { ulps: 1 }),
  withWholeBfloats(
    vector('v_dot2_bf16_bf16', 'u16 = u32 u32 u16', (a, b, c) =>
      BFLOAT.round(dotOfPairs(BFLOAT, a, b) + BFLOAT.value(c)),
    ),
  ),
  // Literals in the long form, which make an instruction 12 bytes long, and a carry that is thrown away.
  vector('v_add3_u32', repeat('u32', 2), (a, b) => a + b + 0x12345678n, {
    operands: 'v0, v2, 0x12345678, v4',
  }),
  vector(
    'v_mul_f64',
    'f64 = f64',
    real('f64', (a) => product(a, 2.5)),
    { operands: 'v[0:1], v[2:3], 2.5' },
  ),
  vector('v_pk_add_u16', 'u32 = u32', (a) => ((a + 0x1234n) & 0xffffn) | (((a >> 16n) + 0x5678n) << 16n), {
    operands: 'v0, v2, 0x56781234',
  }),
  vector('v_mad_u64_u32', 'u64 = u32 u32', (a, b) => a * b, { operands: 'v[0:1], null, v2, v4, null' }),
];

export const rdnaArithmeticCases: Case[] = [
  ...halfWords,
  ...highHalves,
  ...bounds,
  ...integerDots,
  ...others,
];

const TEN = f32.round(10);

/** The operands after the destination, with A and B for two registers, then the kind of the result and its reference. */
const DUAL: Record<string, [string, Kind, Reference]> = {
  mov_b32: ['A', 'u32', (a) => a],
  cndmask_b32: ['A, B', 'u32', (a, b, _c, { flag }) => (flag ? b : a)],
  add_f32: ['A, B', 'f32', real('f32', (a, b) => sum(a, b))],
  sub_f32: ['A, B', 'f32', real('f32', (a, b) => sum(a, -b))],
  subrev_f32: ['A, B', 'f32', real('f32', (a, b) => sum(b, -a))],
  mul_f32: ['A, B', 'f32', real('f32', product)],
  mul_dx9_zero_f32: ['A, B', 'f32', real('f32', (a, b) => (a === 0 || b === 0 ? 0 : product(a, b)))],
  min_f32: ['A, B', 'f32', extremum(f32, 'min')],
  max_f32: ['A, B', 'f32', extremum(f32, 'max')],
  fmac_f32: ['A, B', 'f32', real('f32', fused)],
  fmaak_f32: ['A, B, 10.0', 'f32', (a, b) => real('f32', fused)(a, b, TEN)],
  fmamk_f32: ['A, 10.0, B', 'f32', (a, b) => real('f32', fused)(a, TEN, b)],
  dot2acc_f32_f16: [
    'A, B',
    'f32',
    (a, b, c) => f32.flush(f32.round(dotOfPairs(f16, a, b) + f32.value(f32.flush(c)))),
  ],
  dot2acc_f32_bf16: ['A, B', 'f32', dotOfBfloats],
  add_nc_u32: ['A, B', 'u32', (a, b) => a + b],
  lshlrev_b32: ['A, B', 'u32', (n, a) => a << (n % 32n)],
  and_b32: ['A, B', 'u32', (a, b) => a & b],
};

/** Each half has the numbers of its destination and of A and B. */
function dual(...halves: [name: string, registers: [number, number, number]][]): Case {
  const parts = halves.map(([name, [d, a, b]]) => {
    const [operands, kind, reference] = DUAL[name] ?? ['', 'u32', (): bigint => 0n];
    return {
      text: `v_dual_${name} v${d}, ${operands.replace('A', `v${a}`).replace('B', `v${b}`)}`,
      kind,
      reference,
      d,
      a,
      b,
    };
  });
  return {
    covers: halves.map(([name]) => `v_dual_${name}`),
    code: parts.map(({ text }) => text).join(' :: '),
    model(machine: Machine, actual: Machine): void {
      const before = machine.copy();
      for (const lane of machine.active) {
        for (const { kind, reference, d, a, b } of parts) {
          const context = { flag: BigInt(before.bit(VCC, lane)), lane: 0n, old: 0n };
          const [value] = split(reference(before.v(a, lane), before.v(b, lane), before.v(d, lane), context));
          machine.setV(d, lane, tolerate(kind, value, actual.v(d, lane)));
        }
      }
    },
  };
}

/** For waves of 32. The last three operations can only come second. */
export const dualIssueCases: Case[] = [
  ...Object.keys(DUAL)
    .filter((name) => !name.endsWith('bf16'))
    .flatMap((name, n) => [
      dual([n < 13 ? name : 'mul_f32', [0, 2, 4]], [name, [1, 3, 5]]),
      // Each half reads the register that the other writes.
      dual(['sub_f32', [0, 1, 4]], [name, [1, 0, 5]]),
    ]),
  // The assembler lacks this one, as do the disassemblers before 6.4.
  ...(release.atLeast('6.4')
    ? [encoded(dual(['dot2acc_f32_bf16', [0, 2, 4]], ['mov_b32', [1, 3, 0]]), [0xcb500902, 0x103])]
    : []),
  dual(['mov_b32', [0, 1, 0]], ['mov_b32', [1, 0, 0]]),
];
