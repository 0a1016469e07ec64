// RDNA3's moves between lanes and registers, and its own scalar instructions. M0 is free for a case to use.
import { intoV0, visible } from '../cases/lanes.js';
import { LOGIC, scalar } from '../cases/scalar.js';
import { type Case, EXEC, type Machine } from '../machine.js';
import type { Random } from '../values.js';

const EIGHT = [7, 0, 0, 5, 2, 2, 6, 1];

const dpp = [0, 1].flatMap((fi) => {
  const read = (machine: Machine, lane: number): bigint | undefined =>
    fi ? machine.v(2, lane) : visible(machine, 2, lane);
  return [
    intoV0([], `v_mov_b32_dpp v0, v2 row_xmask:9 fi:${fi}`, (machine, lane) => read(machine, lane ^ 9)),
    intoV0([], `v_mov_b32_dpp v0, v2 row_shr:2 fi:${fi}`, (machine, lane) =>
      lane % 16 < 2 ? undefined : read(machine, lane - 2),
    ),
    ...['v_sub_nc_u32_dpp v0, v2, v4', 'v_xad_u32_e64_dpp v0, v2, v4, 0'].map((code) =>
      intoV0([], `${code} dpp8:[${EIGHT.join()}] fi:${fi}`, (machine, lane) => {
        const a = read(machine, lane - (lane % 8) + (EIGHT[lane % 8] ?? 0)) ?? 0n;
        return code.includes('xad') ? a ^ machine.v(4, lane) : a - machine.v(4, lane);
      }),
    ),
    intoV0([], `v_add3_u32_e64_dpp v0, v2, v4, v6 row_share:3 bound_ctrl:1 fi:${fi}`, (machine, lane) => {
      return (read(machine, lane - (lane % 16) + 3) ?? 0n) + machine.v(4, lane) + machine.v(6, lane);
    }),
  ];
});

const rowPermutations = ['v_permlane16_b32', 'v_permlanex16_b32'].flatMap((name) =>
  [
    [0, 0],
    [1, 0],
    [0, 1],
  ].map(([inactive, zero]) =>
    intoV0([name], `${name} v0, v2, s20, s21 op_sel:[${inactive},${zero}]`, (machine, lane) => {
      const row = Math.floor(lane / 16) ^ Number(name.includes('x'));
      const from = 16 * row + Number((machine.s(20, 64) >> BigInt(4 * (lane % 16))) & 15n);
      return inactive ? machine.v(2, from) : (visible(machine, 2, from) ?? (zero ? 0n : undefined));
    }),
  ),
);

const swapOfHalves = intoV0(['v_permlane64_b32'], 'v_permlane64_b32 v0, v2', (machine, lane) =>
  machine.lanes === 64 ? machine.v(2, (lane + 32) % 64) : undefined,
);

function relative(
  name: string,
  operands: string,
  model: (machine: Machine, from: number, to: number) => void,
): Case {
  const [, source, destination] = /rel(s?)(d?)/.exec(name) ?? [];
  return {
    covers: [name],
    code: `s_mov_b32 m0, s27\n${name} ${operands}`,
    prepare(machine: Machine, random: Random): void {
      machine.setS(27, BigInt(2 * random.below(2)));
    },
    model(machine: Machine): void {
      const index = Number(machine.s(27));
      model(machine, source ? index : 0, destination ? index : 0);
    },
  };
}

const relativeMoves = [
  ...['s', 'd', 'sd'].map((side) =>
    relative(`v_movrel${side}_b32`, 'v0, v4', (machine, from, to) => {
      for (const lane of machine.active) machine.setV(to, lane, machine.v(4 + from, lane));
    }),
  ),
  ...['s', 'd'].flatMap((side) =>
    [32, 64].map((width) =>
      relative(
        `s_movrel${side}_b${width}`,
        width === 32 ? 's20, s24' : 's[20:21], s[24:25]',
        (machine, from, to) => {
          machine.setS(20 + to, machine.s(24 + from, width), width);
        },
      ),
    ),
  ),
];

export const rdnaLaneCases: Case[] = [...dpp, ...rowPermutations, swapOfHalves, ...relativeMoves];

const saveExec = Object.entries({
  ...LOGIC,
  andn1: (a: bigint, exec: bigint) => ~a & exec,
  orn1: (a: bigint, exec: bigint) => ~a | exec,
}).map(([name, logic]): Case => ({
  ...scalar(`s_${name}_saveexec_b32`, 'u32 = u32', () => 0n),
  model(machine: Machine): void {
    machine.setS(20, machine.s(EXEC));
    machine.setS(EXEC, logic(machine.s(22), machine.s(EXEC)));
    machine.scc = machine.s(EXEC) !== 0n;
  },
}));

const withoutEffect = [
  ...[
    's_clause 1',
    's_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)',
    's_version 4',
  ],
  ...['s_set_inst_prefetch_distance 1', 's_waitcnt_depctr 0xfff', 's_sethalt 0'],
  ...['expcnt', 'lgkmcnt', 'vmcnt', 'vscnt'].map((counter) => `s_waitcnt_${counter} null, 0`),
  ...['buffer_gl0_inv', 'buffer_gl1_inv', 's_gl1_inv'],
].map((code): Case => ({ covers: code.split(' ', 1), code, rounds: 1, model: () => undefined }));

export const rdnaScalarCases: Case[] = [
  ...saveExec,
  ...withoutEffect,
  scalar('s_pack_hl_b32_b16', 'u32 = u32 u32', (a, b) => a / 65536n + (b % 65536n) * 65536n),
  scalar('s_add_u32', 'flag = u32 u32', (a, b) => a + b >= 2n ** 32n, { operands: 'null, s22, s24' }),
  scalar('s_mov_b64', 'u64 =', () => 0n, { operands: 'null, -1\ns_mov_b64 s[20:21], null' }),
  {
    ...scalar('s_getreg_b32', 'u32 =', () => 0x96n, { operands: 's20, hwreg(HW_REG_MODE, 0, 8)' }),
    covers: ['s_round_mode', 's_denorm_mode'],
    code: 's_round_mode 6\ns_denorm_mode 9\ns_getreg_b32 s20, hwreg(HW_REG_MODE, 0, 8)',
  },
];
