// Scalar arithmetic and control flow.
import { type Case, EXEC, type Machine, VCC } from '../machine.js';
import { onlyOn } from '../target.js';
import { interpret, type Random, widthOf } from '../values.js';
import * as bits from './bits.js';
import { type Options, operandValues, parseSignature, type Reference, register, split } from './operation.js';

/** The sources are in s22 and s24, and the result in s20. The flag is SCC. */
export function scalar(
  name: string,
  signatureText: string,
  reference: Reference,
  options: Options = {},
): Case {
  const { result, writesFlag, sources } = parseSignature(signatureText);
  const operands = [result ?? [], sources].flat();
  const first = result ? 20 : 22;
  const registers = operands.map((kind, n) => register('s', first + 2 * n, widthOf(kind)));
  return {
    covers: [name],
    code: `${name} ${options.operands ?? registers.join(', ')}`,
    prepare(machine: Machine, random: Random): void {
      operandValues(operands, random).forEach((value, n) => {
        machine.setS(first + 2 * n, value, widthOf(operands[n] ?? 'u32'));
      });
      if (name.startsWith('s_bfe')) machine.setS(24, BigInt(random.below(64) + (random.below(70) << 16)));
    },
    model(machine: Machine): void {
      const [a = 0n, b = 0n] = sources.map((kind, n) => interpret(kind, machine.s(22 + 2 * n, 64)));
      const old = interpret(result ?? 'u32', machine.s(20, 64));
      const [value, flag] = split(reference(a, b, 0n, { flag: BigInt(machine.scc), lane: 0n, old }));
      if (result) machine.setS(20, value, widthOf(result));
      if (writesFlag) machine.scc = flag;
    },
  };
}

function nonZero(value: bigint, width = 32): [bigint, boolean] {
  return [value, BigInt.asUintN(width, value) !== 0n];
}

function withOverflow(exact: bigint): [bigint, boolean] {
  return [exact, exact !== BigInt.asIntN(32, exact)];
}

export const LOGIC: Record<string, (a: bigint, b: bigint) => bigint> = {
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  andn2: (a, b) => a & ~b,
  orn2: (a, b) => a | ~b,
  nand: (a, b) => ~a | ~b,
  nor: (a, b) => ~a & ~b,
  xnor: (a, b) => a ^ ~b,
};

function saveExec(name: string, logic: (a: bigint, b: bigint) => bigint): Case {
  return {
    ...scalar(`s_${name}_saveexec_b64`, 'u64 = u64', () => 0n),
    model(machine: Machine): void {
      const exec = machine.s(EXEC, 64);
      machine.setS(20, exec, 64);
      machine.setS(EXEC, logic(machine.s(22, 64), exec), 64);
      machine.scc = machine.s(EXEC, 64) !== 0n;
    },
  };
}

function ofWidth(width: number): Case[] {
  const [u, i, w] = [`u${width}`, `i${width}`, BigInt(width)];
  const extract =
    (signed: boolean): Reference =>
    (a, b) =>
      nonZero(bits.field(a, b % w, (b >> 16n) & 127n, signed), width);
  return [
    ...Object.entries(LOGIC).map(([name, logic]) =>
      scalar(`s_${name}_b${width}`, `${u} flag = ${u} ${u}`, (a, b) => nonZero(logic(a, b), width)),
    ),
    scalar(`s_mov_b${width}`, `${u} = ${u}`, (a) => a),
    scalar(`s_cmov_b${width}`, `${u} = ${u}`, (a, _b, _c, { flag, old }) => (flag ? a : old)),
    scalar(`s_cselect_b${width}`, `${u} = ${u} ${u}`, (a, b, _c, { flag }) => (flag ? a : b)),
    scalar(`s_not_b${width}`, `${u} flag = ${u}`, (a) => nonZero(~a, width)),
    scalar(`s_brev_b${width}`, `${u} = ${u}`, (a) => bits.reversed(a, width)),
    scalar(`s_lshl_b${width}`, `${u} flag = ${u} u32`, (a, n) => nonZero(a << (n % w), width)),
    scalar(`s_lshr_b${width}`, `${u} flag = ${u} u32`, (a, n) => nonZero(a >> (n % w), width)),
    scalar(`s_ashr_${i}`, `${i} flag = ${i} u32`, (a, n) => nonZero(a >> (n % w), width)),
    scalar(`s_bfm_b${width}`, `${u} = u32 u32`, (n, at) => (2n ** (n % w) - 1n) << (at % w)),
    scalar(`s_bfe_${u}`, `${u} flag = ${u} u32`, extract(false)),
    scalar(`s_bfe_${i}`, `${i} flag = ${i} u32`, extract(true)),
    scalar(`s_bcnt0_i32_b${width}`, `i32 flag = ${u}`, (a) => nonZero(w - bits.ones(a, width))),
    scalar(`s_bcnt1_i32_b${width}`, `i32 flag = ${u}`, (a) => nonZero(bits.ones(a, width))),
    scalar(`s_ff0_i32_b${width}`, `i32 = ${u}`, (a) => bits.firstOneFromBottom(~a, width)),
    scalar(`s_ff1_i32_b${width}`, `i32 = ${u}`, (a) => bits.firstOneFromBottom(a, width)),
    scalar(`s_flbit_i32_b${width}`, `i32 = ${u}`, (a) => bits.firstOneFromTop(a, width)),
    scalar(width === 32 ? 's_flbit_i32' : 's_flbit_i32_i64', `i32 = ${i}`, (a) =>
      bits.firstUnlikeSign(a, width),
    ),
    scalar(`s_bitcmp0_b${width}`, `flag = ${u} u32`, (a, n) => bits.field(a, n % w, 1, false) === 0n),
    scalar(`s_bitcmp1_b${width}`, `flag = ${u} u32`, (a, n) => bits.field(a, n % w, 1, false) === 1n),
    scalar(`s_bitset0_b${width}`, `${u} = u32`, (n, _b, _c, { old }) => old & ~(2n ** (n % w))),
    scalar(`s_bitset1_b${width}`, `${u} = u32`, (n, _b, _c, { old }) => old | (2n ** (n % w))),
  ];
}

const arithmetic = [
  scalar('s_add_u32', 'u32 flag = u32 u32', (a, b) => bits.withCarry(a + b)),
  scalar('s_sub_u32', 'u32 flag = u32 u32', (a, b) => bits.withCarry(a - b)),
  scalar('s_addc_u32', 'u32 flag = u32 u32', (a, b, _c, { flag }) => bits.withCarry(a + b + flag)),
  scalar('s_subb_u32', 'u32 flag = u32 u32', (a, b, _c, { flag }) => bits.withCarry(a - b - flag)),
  scalar('s_add_i32', 'i32 flag = i32 i32', (a, b) => withOverflow(a + b)),
  scalar('s_sub_i32', 'i32 flag = i32 i32', (a, b) => withOverflow(a - b)),
  ...[1n, 2n, 3n, 4n].map((n) =>
    scalar(`s_lshl${n}_add_u32`, 'u32 flag = u32 u32', (a, b) => bits.withCarry((a << n) + b)),
  ),
  scalar('s_mul_i32', 'i32 = i32 i32', (a, b) => a * b),
  scalar('s_abs_i32', 'i32 flag = i32', (a) => nonZero(bits.absolute(a))),
  scalar('s_absdiff_i32', 'i32 flag = i32 i32', (a, b) => nonZero(bits.absolute(BigInt.asIntN(32, a - b)))),
  scalar('s_sext_i32_i8', 'i32 = u32', (a) => BigInt.asIntN(8, a)),
  scalar('s_sext_i32_i16', 'i32 = u32', (a) => BigInt.asIntN(16, a)),
  scalar('s_pack_ll_b32_b16', 'u32 = u32 u32', (a, b) => (a % 65536n) + (b % 65536n) * 65536n),
  scalar('s_pack_lh_b32_b16', 'u32 = u32 u32', (a, b) => (a % 65536n) + (b / 65536n) * 65536n),
  scalar('s_pack_hh_b32_b16', 'u32 = u32 u32', (a, b) => a / 65536n + (b / 65536n) * 65536n),
  ...['u32', 'i32'].flatMap((t) => [
    scalar(`s_mul_hi_${t}`, `${t} = ${t} ${t}`, (a, b) => (a * b) >> 32n),
    scalar(`s_min_${t}`, `${t} flag = ${t} ${t}`, (a, b) => [bits.least(a, b), a < b]),
    scalar(`s_max_${t}`, `${t} flag = ${t} ${t}`, (a, b) => [bits.greatest(a, b), a > b]),
  ]),
  ...Object.entries(bits.PREDICATES).flatMap(([name, holds]) =>
    (name === 'eq' || name === 'lg' ? ['u32', 'i32', 'u64'] : ['u32', 'i32']).map((t) =>
      scalar(`s_cmp_${name}_${t}`, `flag = ${t} ${t}`, holds),
    ),
  ),
];

const immediates = [1n, 0x7fffn, 0xffffn].flatMap((k) => {
  const signed = BigInt.asIntN(16, k);
  const [update, compare] = [{ operands: `s20, ${k}` }, { operands: `s22, ${k}` }];
  return [
    scalar('s_movk_i32', 'i32 =', () => signed, update),
    scalar('s_cmovk_i32', 'i32 =', (_a, _b, _c, { flag, old }) => (flag ? signed : old), update),
    scalar('s_addk_i32', 'i32 flag =', (_a, _b, _c, { old }) => withOverflow(old + signed), update),
    scalar('s_mulk_i32', 'i32 =', (_a, _b, _c, { old }) => old * signed, update),
    ...Object.entries(bits.PREDICATES).flatMap(([name, holds]) => [
      scalar(`s_cmpk_${name}_i32`, 'flag = i32', (a) => holds(a, signed), compare),
      scalar(`s_cmpk_${name}_u32`, 'flag = u32', (a) => holds(a, k), compare),
    ]),
  ];
});

const constants = Object.entries({
  '-16': -16n,
  '0x80000000': 0x80000000n,
  '1.0': 0x3ff0000000000000n,
  src_shared_base: 1n << 48n,
  src_private_base: 2n << 48n,
}).map(([text, value]) => scalar('s_mov_b64', 'u64 =', () => value, { operands: `s[20:21], ${text}` }));

/** `code` goes to the label 1, past an instruction that clears s20, or else it does not. */
function jump(covers: string[], code: string, taken: (machine: Machine) => boolean = () => true): Case {
  return {
    covers,
    code: `${code}\ns_mov_b32 s20, 0\n1:`,
    model(machine: Machine): void {
      if (!taken(machine)) machine.setS(20, 0n);
    },
  };
}

const jumps = [
  jump(['s_branch'], 's_branch 3f\n2: s_branch 1f\n3: s_branch 2b'),
  ...Object.entries<(machine: Machine) => boolean>({
    scc0: ({ scc }) => !scc,
    scc1: ({ scc }) => scc,
    vccz: (machine) => machine.s(VCC, machine.lanes) === 0n,
    vccnz: (machine) => machine.s(VCC, machine.lanes) !== 0n,
    execz: ({ active }) => active.length === 0,
    execnz: ({ active }) => active.length > 0,
  }).map(([name, taken]) => jump([`s_cbranch_${name}`], `s_cbranch_${name} 1f`, taken)),
  // Each calls a piece of code that passes control back to what follows the call.
  jump(['s_call_b64', 's_setpc_b64'], 's_call_b64 s[40:41], 2f\ns_branch 1f\n2: s_setpc_b64 s[40:41]'),
  jump(
    ['s_swappc_b64'],
    's_call_b64 s[40:41], 2f\ns_setpc_b64 s[40:41]\n2: s_swappc_b64 s[40:41], s[40:41]\ns_branch 1f',
  ),
  {
    covers: ['s_getpc_b64'],
    code: 's_getpc_b64 s[40:41]\ns_call_b64 s[42:43], 0\ns_sub_u32 s20, s42, s40',
    model(machine: Machine): void {
      machine.setS(20, 4n);
      machine.scc = false;
    },
  },
];

const withoutEffect = [
  ...['s_nop 3', 's_waitcnt vmcnt(1) lgkmcnt(2)', 's_setprio 1', 's_wakeup', 's_sleep 1', 'v_nop'],
  ...onlyOn(['gfx90a'], ['buffer_wbl2', 'buffer_invl2', 'buffer_wbinvl1', 'buffer_wbinvl1_vol']),
  ...onlyOn(['gfx942'], ['buffer_wbl2 sc0 sc1', 'buffer_inv sc1']),
  ...['s_dcache_wb', 's_dcache_wb_vol', 's_dcache_inv', 's_dcache_inv_vol'],
].map((code): Case => ({ covers: code.split(' ', 1), code, model: () => undefined }));

const hardwareRegisters: Case[] = [
  {
    covers: ['s_getreg_b32', 's_setreg_b32', 's_setreg_imm32_b32'],
    code: `s_setreg_b32 hwreg(HW_REG_MODE, 2, 4), s22
           s_nop 1
           s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 2
           s_nop 1
           s_getreg_b32 s20, hwreg(HW_REG_MODE)
           s_getreg_b32 s21, hwreg(HW_REG_SH_MEM_BASES, 16, 16)
           s_getreg_b32 s26, hwreg(HW_REG_STATUS, 0, 1)`,
    model(machine: Machine): void {
      machine.setS(20, 0x3c2n | ((machine.s(22) % 16n) << 2n));
      machine.setS(21, 1n);
      machine.setS(26, BigInt(machine.scc));
    },
  },
];

export const scalarCases: Case[] = [
  ...ofWidth(32),
  ...ofWidth(64),
  ...Object.entries(LOGIC).map(([name, logic]) => saveExec(name, logic)),
  saveExec('andn1', (a, exec) => ~a & exec),
  saveExec('orn1', (a, exec) => ~a | exec),
  ...arithmetic,
  ...immediates,
  ...constants,
  ...jumps,
  ...withoutEffect,
  ...hardwareRegisters,
];
