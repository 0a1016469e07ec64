// Operand kinds, modifiers and float modes, which all vector arithmetic shares.
import { type FloatKind, FORMATS, product, ROUNDINGS } from '../floats.js';
import type { Case, Machine } from '../machine.js';
import { field, withCarry } from './bits.js';
import { type Binary, real, type RealFunction, register, repeat, vector } from './operation.js';

const KINDS = ['f16', 'f32', 'f64'] as const;

function floatOperands(kind: FloatKind): Case[] {
  const [d, a, b] = [0, 2, 4].map((index) => register('v', index, FORMATS[kind].bits));
  const multiply = (operands: string, compute: RealFunction): Case =>
    vector(`v_mul_${kind}`, repeat(kind, 2), real(kind, compute), { operands: `${d}, ${operands}` });
  const clamped = (x: number, y: number): number => Math.min(x * y > 0 ? x * y : 0, 1);
  return [
    multiply(`-${a}, |${b}|`, (x, y) => product(-x, Math.abs(y))),
    multiply(`-|${a}|, ${b}`, (x, y) => product(-Math.abs(x), y)),
    multiply(`${a}, ${b} clamp`, clamped),
    ...[0.5, -1, 2, -4].map((k) => multiply(`${k.toFixed(1)}, ${b}`, (_x, y) => product(k, y))),
    multiply(`neg(2.0), ${b}`, (_x, y) => product(-2, y)),
    multiply(`3, ${b}`, (_x, y) => product(FORMATS[kind].value(3n), y)),
    vector(`v_cmp_lt_${kind}`, `flag = ${kind}`, (x) => 2.5 < FORMATS[kind].value(x), {
      operands: `vcc, 2.5, ${a}`,
    }),
  ];
}

function floatModes(kind: FloatKind): Case[] {
  const format = FORMATS[kind];
  const inMode = (at: number, value: number, reference: Binary): Case =>
    vector(`v_mul_${kind}`, repeat(kind, 2), reference, {
      before: `s_setreg_imm32_b32 hwreg(HW_REG_MODE, ${at + (kind === 'f32' ? 0 : 2)}, 2), ${value}`,
    });
  const denormals = [0, 1, 2].map((mode) => {
    const unless = (bit: number, bits: bigint): bigint => (mode & bit ? bits : format.flush(bits));
    return inMode(4, mode, (a, b) => unless(2, real(kind, product)(unless(1, a), unless(1, b), 0n)));
  });
  return [...denormals, ...ROUNDINGS.map((rounding, mode) => inMode(0, mode, real(kind, product, rounding)))];
}

/** The scale applies only where denormal results are flushed and IEEE mode is off. It turns -0 into +0. */
function outputScales(kind: FloatKind): Case[] {
  const format = FORMATS[kind];
  const inMode = (mode: number, modifiers: string, reference: Binary): Case =>
    vector(`v_floor_${kind}_e64`, repeat(kind, 1), reference, {
      before: `s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 6), ${mode}`,
      modifiers,
    });
  const times = (scale: number): Binary => real(kind, (a) => Math.floor(a) * scale + 0);
  const [keepsInputs, keepsOutputs, ieee] = [0b0101, 0b1010, 0b100000];
  return [
    ...Object.entries({ 'mul:2': 2, 'mul:4': 4, 'div:2': 0.5 }).map(([text, scale]) =>
      inMode(keepsInputs, text, times(scale)),
    ),
    ...[keepsOutputs, ieee].map((bits) =>
      inMode(keepsInputs | bits, 'mul:2', (a) => format.round(Math.floor(format.value(a)))),
    ),
  ];
}

const SELECTIONS = {
  BYTE_0: [0, 8],
  BYTE_1: [8, 8],
  BYTE_3: [24, 8],
  WORD_0: [0, 16],
  WORD_1: [16, 16],
  DWORD: [0, 32],
} as const;

const sdwa = Object.entries(SELECTIONS).flatMap(([name, [at, width]]) => {
  const mask = (2n ** BigInt(width) - 1n) << BigInt(at);
  const placements = Object.entries<(value: bigint, old: bigint) => bigint>({
    PAD: (value) => (value << BigInt(at)) & mask,
    SEXT: (value) => BigInt.asIntN(width, value) << BigInt(at),
    PRESERVE: (value, old) => ((value << BigInt(at)) & mask) | (old & ~mask),
  });
  const sources = `src0_sel:${name} src1_sel:BYTE_2`;
  return [
    vector('v_sub_u32_sdwa', 'u32 = u32 u32', (a, b) => field(a, at, width, true) - field(b, 16, 8, false), {
      operands: `v0, sext(v2), v4 ${sources}`,
    }),
    vector(
      'v_cmp_lt_u32_sdwa',
      'flag = u32 u32',
      (a, b) => field(a, at, width, false) < field(b, 16, 8, false),
      { modifiers: sources },
    ),
    vector(
      'v_sub_co_u32_sdwa',
      'u32 flag = u32 u32',
      (a, b) => withCarry(field(a, at, width, false) - field(b, 16, 8, false)),
      {
        modifiers: sources,
      },
    ),
    ...placements.map(([unused, place]) =>
      vector('v_xor_b32_sdwa', 'u32 = u32 u32', (a, b, _c, { old }) => place(a ^ b, old), {
        modifiers: `dst_sel:${name} dst_unused:UNUSED_${unused}`,
      }),
    ),
  ];
});

const halfSelections = [
  vector('v_mul_f16_sdwa', 'f16 = u32 f16', (a, b) => real('f16', product)((a >> 16n) ^ 0x8000n, b, 0n), {
    operands: 'v0, -v2, v4 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1',
    half: 1,
  }),
  vector('v_mad_u16', 'u16 = u32 u32 u32', (a, b, c) => (a >> 16n) * b + (c >> 16n), {
    modifiers: 'op_sel:[1,0,1,1]',
    half: 1,
  }),
  vector('v_pack_b32_f16', 'u32 = u32', (a) => ((a >> 16n) ^ 0x8000n) + 0x3c000000n, {
    operands: 'v0, -v2, 1.0 op_sel:[1,0,0]',
  }),
  vector('v_pk_add_u16', 'u32 = u32', (a) => ((a + 7n) & 0xffffn) | (((a >> 16n) + 7n) << 16n), {
    operands: 'v0, v2, 7 op_sel_hi:[1,0]',
  }),
];

const integerOperands: Case[] = [
  vector('v_add_u32', 'u32 = u32', (a) => a - 5n, { operands: 'v0, -5, v2' }),
  vector('v_add_u32', 'u32 = u32', (a) => a + 0x12345678n, { operands: 'v0, 0x12345678, v2' }),
  vector('v_mov_b32', 'u32 =', () => 0x3e22f983n, { operands: 'v0, 0x3e22f983' }), // 1 / 2pi
  vector('v_cmp_lt_i64', 'flag = i64', (a) => -5n < a, { operands: 'vcc, -5, v[2:3]' }),
  vector('v_cmp_lt_u64', 'flag = u64', (a) => 0x80000000n < a, { operands: 'vcc, 0x80000000, v[2:3]' }),
  vector(
    'v_cndmask_b32',
    'u32 = f32 f32 flag',
    (a, b, _c, { flag }) => (flag ? b & 0x7fffffffn : a ^ 0x80000000n),
    {
      operands: 'v0, -v2, |v4|, vcc',
    },
  ),
  {
    covers: [],
    code: 'v_mad_u64_u32 v[2:3], s[20:21], v3, v2, s[22:23]', // in place, from and to scalar registers
    model(machine: Machine): void {
      let carries = 0n;
      for (const lane of machine.active) {
        const sum = machine.v(2, lane) * machine.v(3, lane) + machine.s(22, 64);
        machine.setV(2, lane, sum, 64);
        carries |= (sum >> 64n) << BigInt(lane);
      }
      machine.setS(20, carries, machine.lanes);
    },
  },
];

export const modifierCases: Case[] = [
  ...KINDS.flatMap(floatOperands),
  ...KINDS.flatMap(floatModes),
  ...KINDS.flatMap(outputScales),
  ...sdwa,
  ...halfSelections,
  ...integerOperands,
];
