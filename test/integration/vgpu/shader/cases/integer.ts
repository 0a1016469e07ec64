// Vector integer arithmetic and comparisons.
import type { Case } from '../machine.js';
import { onlyOn } from '../target.js';
import { interpret, type Kind, saturate } from '../values.js';
import * as bits from './bits.js';
import { type Binary, type Options, packed, repeat, vector } from './operation.js';

const U32X3 = repeat('u32', 3);

function bytePermutation(a: bigint, b: bigint, selectors: bigint): bigint {
  const bytes = [0, 1, 2, 3, 4, 5, 6, 7].map((n) => bits.field((a << 32n) | b, 8 * n, 8, false));
  const signs = [1, 3, 5, 7].map((n) => ((bytes[n] ?? 0n) > 127n ? 255n : 0n));
  const choices = [...bytes, ...signs, 0n];
  return [0n, 8n, 16n, 24n].reduce(
    (word, at) => word | ((choices[Number((selectors >> at) & 255n)] ?? 255n) << at),
    0n,
  );
}

const logic = [
  vector('v_mov_b32', 'u32 = u32', (a) => a),
  vector('v_cndmask_b32', 'u32 = u32 u32 flag', (a, b, _c, { flag }) => (flag ? b : a)),
  vector('v_not_b32', 'u32 = u32', (a) => ~a),
  vector('v_and_b32', 'u32 = u32 u32', (a, b) => a & b),
  vector('v_or_b32', 'u32 = u32 u32', (a, b) => a | b),
  vector('v_xor_b32', 'u32 = u32 u32', (a, b) => a ^ b),
  vector('v_xnor_b32', 'u32 = u32 u32', (a, b) => a ^ ~b),
  vector('v_or3_b32', U32X3, (a, b, c) => a | b | c),
  vector('v_and_or_b32', U32X3, (a, b, c) => (a & b) | c),
  vector('v_lshl_or_b32', U32X3, (a, n, c) => (a << (n % 32n)) | c),
  vector('v_bfe_u32', U32X3, (a, at, width) => bits.field(a, at % 32n, width % 32n, false)),
  vector('v_bfe_i32', 'i32 = i32 u32 u32', (a, at, width) => bits.field(a, at % 32n, width % 32n, true)),
  vector('v_bfi_b32', U32X3, (mask, a, b) => b ^ ((a ^ b) & mask)),
  vector('v_bfm_b32', 'u32 = u32 u32', (width, at) => (2n ** (width % 32n) - 1n) << (at % 32n)),
  vector('v_bfrev_b32', 'u32 = u32', (a) => bits.reversed(a, 32)),
  vector('v_alignbit_b32', U32X3, (a, b, n) => ((a << 32n) | b) >> (n % 32n)),
  vector('v_alignbyte_b32', U32X3, (a, b, n) => ((a << 32n) | b) >> (8n * (n % 4n))),
  vector('v_perm_b32', U32X3, bytePermutation),
  ...[0x0b0a0908n, 0x0c070503n].map((selectors) =>
    vector('v_perm_b32', 'u32 = u32 u32', (a, b) => bytePermutation(a, b, selectors), {
      before: `s_mov_b32 s40, ${selectors}`,
      operands: 'v0, v2, v4, s40',
    }),
  ),
  vector('v_bcnt_u32_b32', 'u32 = u32 u32', (a, b) => bits.ones(a, 32) + b),
  vector('v_ffbl_b32', 'u32 = u32', (a) => bits.firstOneFromBottom(a, 32)),
  vector('v_ffbh_u32', 'u32 = u32', (a) => bits.firstOneFromTop(a, 32)),
  vector('v_ffbh_i32', 'i32 = i32', (a) => bits.firstUnlikeSign(a, 32)),
  vector('v_mbcnt_lo_u32_b32', 'u32 = u32 u32', (a, b, _c, { lane }) => bits.ones(a % 2n ** lane, 64) + b),
  vector(
    'v_mbcnt_hi_u32_b32',
    'u32 = u32 u32',
    (a, b, _c, { lane }) => bits.ones((a << 32n) % 2n ** lane, 64) + b,
  ),
];

/** The instruction, and for 16 bits its packed twin. */
function withTwin(name: string, kind: Kind, reference: Binary, options: Options = {}, count = 2): Case[] {
  const twin = kind.endsWith('16') ? packed(`v_pk_${name}`, kind, count, reference, options.modifiers) : [];
  return [vector(`v_${name}`, repeat(kind, count), reference, options), ...twin];
}

/** Without and with `clamp`. */
function clamping(
  kind: Kind,
  exact: Binary,
  make: (reference: Binary, modifiers: string) => Case | Case[],
): Case[] {
  return [make(exact, ''), make((a, b, c) => saturate(kind, exact(a, b, c)), 'clamp')].flat();
}

const shifts = [
  ...([16, 32] as const).flatMap((width) => {
    const count = (n: bigint): bigint => n & BigInt(width - 1);
    return [
      ...withTwin(`lshlrev_b${width}`, `u${width}`, (n, a) => a << count(n)),
      ...withTwin(`lshrrev_b${width}`, `u${width}`, (n, a) => a >> count(n)),
      ...withTwin(`ashrrev_i${width}`, `i${width}`, (n, a) => a >> count(n)),
    ];
  }),
  vector('v_lshlrev_b64', 'u64 = u32 u64', (n, a) => a << (n % 64n)),
  vector('v_lshrrev_b64', 'u64 = u32 u64', (n, a) => a >> (n % 64n)),
  vector('v_ashrrev_i64', 'i64 = u32 i64', (n, a) => a >> (n % 64n)),
];

function ofKind(kind: Kind): Case[] {
  const keep: Options = kind.endsWith('16') ? { half: 0 } : {};
  const sums = Object.entries<Binary>({ add: (a, b) => a + b, sub: (a, b) => a - b });
  return [
    ...withTwin(`min_${kind}`, kind, (a, b) => bits.least(a, b)),
    ...withTwin(`max_${kind}`, kind, (a, b) => bits.greatest(a, b)),
    ...['min3', 'med3', 'max3'].map((name, rank) =>
      vector(`v_${name}_${kind}`, repeat(kind, 3), (a, b, c) => bits.sorted(a, b, c)[rank] ?? 0n, keep),
    ),
    ...sums.flatMap(([name, exact]) =>
      clamping(kind, exact, (reference, modifiers) =>
        withTwin(`${name}_${kind}`, kind, reference, { modifiers, ...(kind === 'i16' && keep) }),
      ),
    ),
  ];
}

const reversedSubtractions = (['u16', 'u32'] as const).flatMap((kind) =>
  clamping(
    kind,
    (a, b) => b - a,
    (reference, modifiers) => vector(`v_subrev_${kind}`, repeat(kind, 2), reference, { modifiers }),
  ),
);

const carries = [
  vector('v_add_co_u32', 'u32 flag = u32 u32', (a, b) => bits.withCarry(a + b)),
  vector('v_sub_co_u32', 'u32 flag = u32 u32', (a, b) => bits.withCarry(a - b)),
  vector('v_subrev_co_u32', 'u32 flag = u32 u32', (a, b) => bits.withCarry(b - a)),
  vector('v_addc_co_u32', 'u32 flag = u32 u32 flag', (a, b, _c, { flag }) => bits.withCarry(a + b + flag)),
  vector('v_subb_co_u32', 'u32 flag = u32 u32 flag', (a, b, _c, { flag }) => bits.withCarry(a - b - flag)),
  vector('v_subbrev_co_u32', 'u32 flag = u32 u32 flag', (a, b, _c, { flag }) => bits.withCarry(b - a - flag)),
  ...['u', 'i'].map((t) =>
    vector(`v_mad_${t}64_${t}32`, `${t}64 flag = ${t}32 ${t}32 ${t}64`, (a, b, c) => [
      a * b + c,
      bits.field(a * b + c, 64, 1, false) === 1n,
    ]),
  ),
];

function products(t: 'u' | 'i'): Case[] {
  const of24 = (a: bigint, b: bigint): bigint =>
    bits.field(a, 0, 24, t === 'i') * bits.field(b, 0, 24, t === 'i');
  const mad: Binary = (a, b, c) => a * b + c;
  return [
    vector(`v_mul_hi_${t}32`, repeat(`${t}32`, 2), (a, b) => (a * b) >> 32n),
    vector(`v_mul_${t}32_${t}24`, 'u32 = u32 u32', of24),
    vector(`v_mul_hi_${t}32_${t}24`, 'u32 = u32 u32', (a, b) => of24(a, b) >> 32n),
    vector(`v_mad_${t}32_${t}24`, U32X3, (a, b, c) => of24(a, b) + c),
    vector(`v_mad_${t}32_${t}16`, `u32 = ${t}16 ${t}16 u32`, mad),
    ...clamping(`${t}16`, mad, (reference, modifiers) => [
      ...withTwin(`mad_${t}16`, `${t}16`, reference, { modifiers, half: 0 }, 3),
      vector(`v_mad_legacy_${t}16`, repeat(`${t}16`, 3), reference, { modifiers }),
    ]),
  ];
}

function overElements(width: number, signed: boolean, combine: (a: bigint, b: bigint) => bigint): Binary {
  const starts = Array.from({ length: 32 / width }, (_, n) => n * width);
  return (a, b, c) =>
    starts.reduce(
      (sum, at) => sum + combine(bits.field(a, at, width, signed), bits.field(b, at, width, signed)),
      c,
    );
}

const dotProducts = [16, 8, 4].flatMap((width) => {
  const dot = (signed: boolean): Binary => overElements(width, signed, (a, b) => a * b);
  return [
    ...(['u', 'i'] as const).flatMap((t) =>
      clamping(`${t}32`, dot(t === 'i'), (reference, modifiers) =>
        vector(`v_dot${32 / width}_${t}32_${t}${width}`, repeat(`${t}32`, 3), reference, { modifiers }),
      ),
    ),
    vector(`v_dot${32 / width}c_i32_i${width}`, 'i32 = u32 u32', (a, b, _c, { old }) =>
      dot(true)(a, b, interpret('i32', old)),
    ),
  ];
});

const combinations = [
  vector('v_mul_lo_u32', 'u32 = u32 u32', (a, b) => a * b),
  ...withTwin('mul_lo_u16', 'u16', (a, b) => a * b),
  vector('v_add3_u32', U32X3, (a, b, c) => a + b + c),
  vector('v_xad_u32', U32X3, (a, b, c) => (a ^ b) + c),
  vector('v_lshl_add_u32', U32X3, (a, n, c) => (a << (n % 32n)) + c),
  vector('v_add_lshl_u32', U32X3, (a, b, n) => (a + b) << (n % 32n)),
  ...[8, 16, 32].map((width) =>
    vector(
      `v_sad_u${width}`,
      U32X3,
      overElements(width, false, (a, b) => bits.absolute(a - b)),
    ),
  ),
];

const comparisons = ['u16', 'i16', 'u32', 'i32', 'u64', 'i64'].flatMap((kind) =>
  Object.entries({ ...bits.PREDICATES, f: (): boolean => false, t: (): boolean => true }).flatMap(
    ([name, holds]) =>
      ['cmp', 'cmpx'].map((form) =>
        vector(`v_${form}_${name.replace('lg', 'ne')}_${kind}`, `flag = ${kind} ${kind}`, holds, {
          rounds: 4,
        }),
      ),
  ),
);

export const integerCases: Case[] = [
  ...logic,
  ...shifts,
  ...(['u16', 'i16', 'u32', 'i32'] as const).flatMap(ofKind),
  ...reversedSubtractions,
  ...carries,
  ...products('u'),
  ...products('i'),
  ...dotProducts,
  ...combinations,
  ...comparisons,
  ...onlyOn(
    ['gfx942'],
    [
      vector('v_mov_b64', 'u64 = u64', (a) => a),
      ...[0n, 3n].map((n) =>
        vector('v_lshl_add_u64', 'u64 = u64 u64', (a, b) => (a << n) + b, {
          operands: `v[0:1], v[2:3], ${n}, v[4:5]`,
        }),
      ),
    ],
  ),
];
