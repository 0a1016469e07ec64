// Vector float arithmetic, comparisons and conversions.
import {
  bitLength,
  exact,
  type FloatKind,
  type Format,
  FORMATS,
  fused,
  isNegative,
  product,
  scaled,
  sum,
} from '../floats.js';
import type { Case } from '../machine.js';
import { onlyOn } from '../target.js';
import { interpret, type Kind, saturate } from '../values.js';
import { field, PREDICATES } from './bits.js';
import { type Binary, type Options, packed, real, type RealFunction, repeat, vector } from './operation.js';

const { f16, f32, f64 } = FORMATS;
const KINDS = ['f16', 'f32', 'f64'] as const;

function float(name: string, kind: FloatKind, compute: RealFunction, options?: Options): Case {
  return vector(`v_${name}_${kind}`, repeat(kind, compute.length), real(kind, compute), options);
}

/** For the instructions that know no single-precision denormals. */
export function flushing(kind: FloatKind, reference: Binary): Binary {
  if (kind !== 'f32') return reference;
  return (a, b, c) => f32.flush(reference(f32.flush(a), f32.flush(b), f32.flush(c)));
}

export function extremum(format: Format, name: 'min' | 'max'): (a: bigint, b: bigint) => bigint {
  return (a, b) => {
    if (format.isSignalling(a) || format.isSignalling(b)) return format.round(NaN);
    if (format.isNan(a) || format.isNan(b)) return format.isNan(a) ? b : a;
    return format.round(Math[name](format.value(a), format.value(b)));
  };
}

function median(format: Format): Binary {
  const min = extremum(format, 'min');
  return (a, b, c) => {
    if ([a, b, c].some((bits) => format.isNan(bits))) return min(min(a, b), c);
    const ordered = [a, b, c].sort((x, y) => (x === y ? 0 : min(x, y) === x ? -1 : 1));
    return ordered[1] ?? 0n;
  };
}

function roundToEven(a: number): number {
  const nearest = Math.abs(a % 1) === 0.5 ? 2 * Math.round(a / 2) : Math.round(a);
  return nearest === 0 && isNegative(a) ? -0 : nearest;
}

function exponentOf(a: number): number {
  if (a === 0 || !Number.isFinite(a)) return 0;
  const { mantissa, exponent } = exact(Math.abs(a));
  return exponent + bitLength(mantissa);
}

/** Exact where the true value is 0, which a multiple of Math.PI misses. */
function sineOfTurns(turns: number): number {
  return turns !== 0 && turns % 0.5 === 0 ? 0 : Math.sin(2 * Math.PI * (turns % 1));
}

function classOf(format: Format, bits: bigint): number {
  if (format.isNan(bits)) return format.isSignalling(bits) ? 0 : 1;
  const value = format.value(bits);
  const denormal = format.flush(bits) !== bits;
  const positive = value === 0 ? 6 : denormal ? 7 : Number.isFinite(value) ? 8 : 9;
  return isNegative(value) ? 11 - positive : positive;
}

function common(kind: FloatKind): Case[] {
  const format = FORMATS[kind];
  const integer = kind === 'f16' ? 'i16' : 'i32';
  const approximations = { rcp: (a: number) => 1 / a, sqrt: Math.sqrt, rsq: (a: number) => 1 / Math.sqrt(a) };
  return [
    float('add', kind, (a, b) => sum(a, b)),
    float('mul', kind, product),
    float('fma', kind, fused, { rounds: 64, ...(kind === 'f16' && { half: 0 }) }),
    float('trunc', kind, Math.trunc),
    float('floor', kind, Math.floor),
    float('ceil', kind, Math.ceil),
    float('rndne', kind, roundToEven),
    float('fract', kind, (a) => Math.min(a - Math.floor(a), format.value(format.round(1) - 1n))),
    float('frexp_mant', kind, (a) => scaled(a, -exponentOf(a))),
    vector(`v_frexp_exp_${integer}_${kind}`, `${integer} = ${kind}`, (a) =>
      BigInt(exponentOf(format.value(a))),
    ),
    vector(`v_ldexp_${kind}`, `${kind} = ${kind} ${integer}`, (a, n) =>
      format.round(scaled(format.value(a), Number(n))),
    ),
    vector(`v_min_${kind}`, repeat(kind, 2), extremum(format, 'min')),
    vector(`v_max_${kind}`, repeat(kind, 2), extremum(format, 'max')),
    ...Object.entries(approximations).map(([name, compute]) =>
      vector(`v_${name}_${kind}`, repeat(kind, 1), flushing(kind, real(kind, compute)), { ulps: 1 }),
    ),
  ];
}

function narrow(kind: 'f16' | 'f32'): Case[] {
  const format = FORMATS[kind];
  const keep: Options = kind === 'f16' ? { half: 0 } : {};
  return [
    float('sub', kind, (a, b) => sum(a, -b)),
    float('subrev', kind, (a, b) => sum(b, -a)),
    float('sin', kind, sineOfTurns, { ulps: 1 }),
    float('cos', kind, (a) => sineOfTurns((Math.abs(a) % 1) + 0.25), { ulps: 1 }),
    vector(
      `v_exp_${kind}`,
      repeat(kind, 1),
      flushing(
        kind,
        real(kind, (a) => 2 ** a),
      ),
      { ulps: 1 },
    ),
    vector(`v_log_${kind}`, repeat(kind, 1), flushing(kind, real(kind, Math.log2)), { ulps: 1 }),
    vector(`v_med3_${kind}`, repeat(kind, 3), median(format), keep),
    ...(['min', 'max'] as const).map((name) => {
      const pick = extremum(format, name);
      return vector(`v_${name}3_${kind}`, repeat(kind, 3), (a, b, c) => pick(pick(a, b), c), keep);
    }),
    ...packed(
      `v_pk_add_${kind}`,
      kind,
      2,
      real(kind, (a, b) => sum(a, b)),
    ),
    ...packed(`v_pk_mul_${kind}`, kind, 2, real(kind, product)),
    ...packed(`v_pk_fma_${kind}`, kind, 3, real(kind, fused)),
  ];
}

const unfused = flushing(
  'f32',
  real('f32', (a, b, c) => sum(f32.value(f32.flush(f32.round(product(a, b)))), c)),
);

function withLiteral(name: string, multiplyAdd: Binary): Case[] {
  const [signature, ten] = [repeat('f32', 2), f32.round(10)];
  return [
    vector(`v_${name}mk_f32`, signature, (a, b) => multiplyAdd(a, ten, b), { operands: 'v0, v2, 10.0, v4' }),
    vector(`v_${name}ak_f32`, signature, (a, b) => multiplyAdd(a, b, ten), { operands: 'v0, v2, v4, 10.0' }),
  ];
}

const singles = [
  vector(
    'v_rcp_iflag_f32',
    'f32 = f32',
    flushing(
      'f32',
      real('f32', (a) => 1 / a),
    ),
    { ulps: 1 },
  ),
  float('mul_legacy', 'f32', (a, b) => (a === 0 || b === 0 ? 0 : product(a, b))),
  ...onlyOn(
    ['gfx90a'],
    [
      vector('v_mad_f32', repeat('f32', 3), unfused),
      vector('v_mac_f32', repeat('f32', 2), (a, b, _c, { old }) => unfused(a, b, interpret('f32', old))),
      ...withLiteral('mad', unfused),
    ],
  ),
  ...onlyOn(['gfx942', 'gfx1100'], withLiteral('fma', real('f32', fused))),
  ...(['f32', 'f64'] as const).map((kind) =>
    vector(`v_fmac_${kind}`, repeat(kind, 2), (a, b, _c, { old }) =>
      real(kind, fused)(a, b, interpret(kind, old)),
    ),
  ),
];

function half(word: bigint, n: number): number {
  return f16.value(field(word, 16 * n, 16, false));
}

function dotOfHalves(a: bigint, b: bigint, c: bigint): bigint {
  return f32.flush(f32.round(half(a, 0) * half(b, 0) + half(a, 1) * half(b, 1) + f32.value(f32.flush(c))));
}

/** Of the high half of the first source, the second as it is, and the negated low half of the third. */
function mixed(name: string, result: FloatKind, options: Options): Case {
  const reference: Binary = (a, b, c) =>
    FORMATS[result].round(f32.value(f32.round(fused(half(a, 1), f32.value(b), -half(c, 0)))));
  const operands = 'v0, v2, v4, -v6 op_sel:[1,0,0] op_sel_hi:[1,0,1]';
  return vector(name, `${result} = u32 f32 f16`, reference, { ...options, operands });
}

const halves = [
  float('fma_legacy', 'f16', fused),
  ...packed('v_pk_min_f16', 'f16', 2, extremum(f16, 'min')),
  ...packed('v_pk_max_f16', 'f16', 2, extremum(f16, 'max')),
  vector('v_pack_b32_f16', 'u32 = f16 f16', (a, b) => a + b * 65536n),
  vector('v_dot2_f32_f16', 'f32 = u32 u32 f32', dotOfHalves, { ulps: 1 }),
  vector(
    'v_dot2c_f32_f16',
    'f32 = u32 u32',
    (a, b, _c, { old }) => dotOfHalves(a, b, interpret('f32', old)),
    { ulps: 1 },
  ),
  mixed('v_fma_mix_f32', 'f32', {}),
  mixed('v_fma_mixlo_f16', 'f16', { half: 0 }),
  mixed('v_fma_mixhi_f16', 'f16', { half: 1 }),
];

function toInteger(kind: Kind, value: number): bigint {
  return Number.isNaN(value)
    ? 0n
    : saturate(kind, BigInt(Math.trunc(Math.max(-1e30, Math.min(value, 1e30)))));
}

const conversions = [
  ...KINDS.flatMap((kind) =>
    (kind === 'f16' ? (['u16', 'i16'] as const) : (['u32', 'i32'] as const)).flatMap((integer) => [
      vector(`v_cvt_${kind}_${integer}`, `${kind} = ${integer}`, (a) => FORMATS[kind].round(Number(a))),
      vector(`v_cvt_${integer}_${kind}`, `${integer} = ${kind}`, (a) =>
        toInteger(integer, FORMATS[kind].value(a)),
      ),
    ]),
  ),
  ...(['f16', 'f64'] as const).flatMap((kind) => [
    vector(`v_cvt_${kind}_f32`, `${kind} = f32`, (a) => FORMATS[kind].round(f32.value(a))),
    vector(`v_cvt_f32_${kind}`, `f32 = ${kind}`, (a) => f32.round(FORMATS[kind].value(a))),
  ]),
  ...[0, 1, 2, 3].map((n) =>
    vector(`v_cvt_f32_ubyte${n}`, 'f32 = u32', (a) => f32.round(Number(field(a, 8 * n, 8, false)))),
  ),
  vector('v_cvt_flr_i32_f32', 'i32 = f32', (a) => toInteger('i32', Math.floor(f32.value(a)))),
  vector('v_cvt_rpi_i32_f32', 'i32 = f32', (a) => toInteger('i32', Math.round(f32.value(a)))),
  vector('v_cvt_pkrtz_f16_f32', 'u32 = f32 f32', (a, b) => {
    const convert = (bits: bigint): bigint =>
      f32.isNan(bits)
        ? ((bits >> 16n) & 0x8000n) | 0x7e00n | field(bits, 13, 9, false)
        : f16.round(f32.value(bits), 'zero');
    return convert(a) + convert(b) * 65536n;
  }),
  ...(['u', 'i'] as const).map((t) =>
    vector(
      `v_cvt_pk_${t}16_${t}32`,
      repeat(`${t}32`, 2),
      (a, b) => interpret('u16', saturate(`${t}16`, a)) + saturate(`${t}16`, b) * 65536n,
    ),
  ),
];

function comparisons(kind: FloatKind): Case[] {
  const format = FORMATS[kind];
  const opposites: Record<string, string> = { o: 'u', f: 'tru' };
  const ordered = (a: number, b: number): boolean => !Number.isNaN(a) && !Number.isNaN(b);
  return ['cmp', 'cmpx'].flatMap((form) => [
    vector(
      `v_${form}_class_${kind}`,
      `flag = ${kind} u32`,
      (a, mask) => field(mask, classOf(format, a), 1, false) === 1n,
    ),
    ...Object.entries({ ...PREDICATES, o: ordered, f: () => false }).flatMap(([name, holds]) =>
      [name, opposites[name] ?? `n${name}`].map((predicate) => {
        const reference = (a: bigint, b: bigint): boolean =>
          holds(format.value(a), format.value(b)) === (predicate === name);
        return vector(`v_${form}_${predicate}_${kind}`, `flag = ${kind} ${kind}`, reference, { rounds: 4 });
      }),
    ),
  ]);
}

/** The first 1201 bits of 2/pi, by Machin's formula. */
function twoOverPi(): bigint {
  const one = 1n << 1400n;
  const arctanOfInverse = (n: bigint): bigint => {
    let total = 0n;
    for (let k = 1n, term = one / n; term !== 0n; k += 2n, term /= -n * n) total += term / k;
    return total;
  };
  return ((2n * one) << 1201n) / (16n * arctanOfInverse(5n) - 4n * arctanOfInverse(239n));
}

const TWO_OVER_PI = twoOverPi();

const argumentReduction = vector('v_trig_preop_f64', 'f64 = f64 u32', (a, segment) => {
  const exponent = Number(field(a, 52, 11, false));
  const end = 53 * (Number(segment % 32n) + 1) + Math.max(exponent - 1077, 0);
  return f64.round({
    mantissa: field(TWO_OVER_PI, 1201 - end, 53, false),
    exponent: (exponent >= 1968 ? 128 : 0) - end,
  });
});

export const floatCases: Case[] = [
  ...KINDS.flatMap(common),
  ...narrow('f16'),
  ...narrow('f32'),
  ...singles,
  ...halves,
  ...conversions,
  ...KINDS.flatMap(comparisons),
  argumentReduction,
];
