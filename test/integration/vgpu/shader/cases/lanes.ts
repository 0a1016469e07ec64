// Moves between lanes and between registers.
import { ALL_LANES, type Case, EXEC, type Machine } from '../machine.js';
import { isRdna } from '../target.js';
import type { Random } from '../values.js';

/** `value` sees the machine as it was before. Where it gives nothing, the lane keeps its v0. */
export function intoV0(
  covers: string[],
  code: string,
  value: (before: Machine, lane: number) => bigint | undefined,
): Case {
  return {
    covers,
    code,
    model(machine: Machine): void {
      const before = machine.copy();
      for (const lane of machine.active) machine.setV(0, lane, value(before, lane) ?? before.v(0, lane));
    },
  };
}

export function visible(machine: Machine, index: number, lane: number | undefined): bigint | undefined {
  return lane !== undefined && machine.bit(EXEC, lane) ? machine.v(index, lane) : undefined;
}

type LaneList = readonly (number | undefined)[];

/** For each lane, the one that it reads: `move` is applied to each run of `size` lanes. */
function within(size: number, move: (lanes: number[]) => LaneList): LaneList {
  return ALL_LANES.filter((lane) => lane % size === 0).flatMap((first) =>
    move(ALL_LANES.slice(first, first + size)),
  );
}

function none(count: number): LaneList {
  return Array<undefined>(count).fill(undefined);
}

const DPP: Record<string, LaneList> = {
  'quad_perm:[2,0,3,3]': within(4, ([a, , c, d]) => [c, a, d, d]),
  'row_shl:3': within(16, (row) => [...row.slice(3), ...none(3)]),
  'row_shr:5': within(16, (row) => [...none(5), ...row.slice(0, -5)]),
  'row_ror:2': within(16, (row) => [...row.slice(-2), ...row.slice(0, -2)]),
  'wave_shl:1': [...ALL_LANES.slice(1), undefined],
  'wave_shr:1': [undefined, ...ALL_LANES.slice(0, -1)],
  'wave_rol:1': [...ALL_LANES.slice(1), 0],
  'wave_ror:1': [63, ...ALL_LANES.slice(0, -1)],
  row_mirror: within(16, (row) => row.reverse()),
  row_half_mirror: within(8, (row) => row.reverse()),
  'row_bcast:15': [undefined, 15, 31, 47].flatMap((from) => none(16).map(() => from)),
  'row_bcast:31': [undefined, 31].flatMap((from) => none(32).map(() => from)),
  'row_newbcast:7': within(16, (row) => row.map(() => row[7])),
};

const dpp = Object.entries(DPP).flatMap(([control, from]) => [
  intoV0([], `v_mov_b32_dpp v0, v0 ${control}`, (machine, lane) => visible(machine, 0, from[lane])),
  intoV0(
    [],
    `v_sub_u32_dpp v0, v2, v4 ${control} row_mask:0xd bank_mask:0x7 bound_ctrl:1`,
    (machine, lane) => {
      const masked = Math.floor(lane / 16) === 1 || lane % 16 >= 12;
      return masked ? undefined : (visible(machine, 2, from[lane]) ?? 0n) - machine.v(4, lane);
    },
  ),
]);

const swizzles = Object.entries({
  'QUAD_PERM,3,1,1,0': within(4, ([a, b, , d]) => [d, b, b, a]),
  'REVERSE,8': within(8, (lanes) => lanes.reverse()),
  'SWAP,16': within(32, (lanes) => [...lanes.slice(16), ...lanes.slice(0, 16)]),
  'BROADCAST,8,5': within(8, (lanes) => lanes.map(() => lanes[5])),
}).map(([pattern, from]) =>
  intoV0(
    ['ds_swizzle_b32'],
    `ds_swizzle_b32 v0, v2 offset:swizzle(${pattern})`,
    (machine, lane) => visible(machine, 2, from[lane]) ?? 0n,
  ),
);

/** On RDNA, a lane reaches only the 32 that it is among. */
function addressedLane(machine: Machine, lane: number): number {
  const reach = isRdna ? 32 : 64;
  return lane - (lane % reach) + (Number((machine.v(2, lane) + 8n) / 4n) % reach);
}

const permutes = [
  intoV0(
    ['ds_bpermute_b32'],
    'ds_bpermute_b32 v0, v2, v4 offset:8',
    (machine, lane) => visible(machine, 4, addressedLane(machine, lane)) ?? 0n,
  ),
  intoV0(['ds_permute_b32'], 'ds_permute_b32 v0, v2, v4 offset:8', (machine, lane) => {
    const sender = machine.active.findLast((other) => addressedLane(machine, other) === lane);
    return visible(machine, 4, sender) ?? 0n;
  }),
];

function single(code: string, model: (machine: Machine) => void): Case {
  return { covers: code.split(' ', 1), code, model };
}

const singleLanes = [
  single('v_readfirstlane_b32 s20, v2', (machine) => {
    machine.setS(20, machine.v(2, machine.active[0] ?? 0));
  }),
  single('v_readlane_b32 s20, v2, s22', (machine) => {
    machine.setS(20, machine.v(2, Number(machine.s(22)) % machine.lanes));
  }),
  single('v_writelane_b32 v0, s20, 37', (machine) => {
    machine.setV(0, 37 % machine.lanes, machine.s(20));
  }),
  single('v_swap_b32 v0, v2', (machine) => {
    for (const lane of machine.active) {
      const old = machine.v(0, lane);
      machine.setV(0, lane, machine.v(2, lane));
      machine.setV(2, lane, old);
    }
  }),
  single('v_pk_mov_b32 v[0:1], v[0:1], s[22:23] op_sel:[1,0]', (machine) => {
    for (const lane of machine.active) machine.setV(0, lane, machine.v(1, lane) | (machine.s(22) << 32n), 64);
  }),
];

const accumulators = intoV0(
  ['v_accvgpr_write_b32', 'v_accvgpr_mov_b32', 'v_accvgpr_read_b32'],
  'v_accvgpr_write_b32 a3, v2\nv_accvgpr_mov_b32 a4, a3\nv_accvgpr_read_b32 v0, a4',
  (machine, lane) => machine.v(2, lane),
);

const indexing: Case = {
  covers: ['on', 'idx', 'mode', 'off'].map((name) => `s_set_gpr_idx_${name}`),
  code: `s_set_gpr_idx_on s22, gpr_idx(SRC0)
         v_mov_b32 v0, v2
         s_set_gpr_idx_idx s23
         s_set_gpr_idx_mode gpr_idx(DST)
         v_mov_b32 v4, v1
         s_set_gpr_idx_off
         v_mov_b32 v1, v2`,
  prepare(machine: Machine, random: Random): void {
    for (const index of [22, 23]) machine.setS(index, BigInt(random.below(4)));
  },
  model(machine: Machine): void {
    for (const lane of machine.active) {
      machine.setV(0, lane, machine.v(2 + Number(machine.s(22)), lane));
      machine.setV(4 + Number(machine.s(23)), lane, machine.v(1, lane));
      machine.setV(1, lane, machine.v(2, lane));
    }
  },
};

export const laneCases: Case[] = [...dpp, ...swizzles, ...permutes, ...singleLanes, accumulators, indexing];
