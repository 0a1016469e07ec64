// Instructions whose effect shows only in a whole dispatch: barriers, traps, messages and clocks.
import { expect } from 'vitest';
import { gpu, succeeded } from '../../../support/index.js';
import { assemble, type Kernel, type Launch, type Outcome, runKernel } from './assembly.js';
import { CDNA } from './target.js';

export interface WaveCheck {
  covers: readonly string[];
  kernels: { main: Kernel } & Record<string, Kernel>;
  launch?: Launch;
  /** By default, all. */
  targets?: readonly string[];
  lanes?: number;
  check(data: number[]): void;
}

/** Leaves the address of the data in s[10:11], and 4 times the work-item's id in v1. */
export const DATA = 's_load_dwordx2 s[10:11], s[4:5], 0\nv_lshlrev_b32 v1, 2, v0\ns_waitcnt 0';

export const RETURN_FROM_TRAP = `
  s_add_u32 ttmp0, ttmp0, 4
  s_addc_u32 ttmp1, ttmp1, 0
  s_setreg_b32 hwreg(HW_REG_STATUS), ttmp12
  s_rfe_b64 ttmp[0:1]`;

export const PASS_TO_RUNTIME = 's_load_dwordx2 ttmp[2:3], ttmp[14:15], 0\ns_waitcnt 0\ns_setpc_b64 ttmp[2:3]';

function range(count: number): number[] {
  return Array.from({ length: count }, (_, n) => n);
}

/** Stores SCC and the address of the trap, as the kernel sees them afterwards, in words 8 to 10. */
function trapping(id: number): Kernel {
  return {
    code: `${DATA}
      s_cmp_eq_u32 0, 0
      s_getpc_b64 s[20:21]
      s_trap ${id}
      s_cselect_b32 s22, 1, 2
      s_store_dwordx4 s[20:23], s[10:11], 32
      s_dcache_wb`,
  };
}

const ALL_CHECKS: Record<string, WaveCheck> = {
  'a barrier holds the waves of a group, but not for those that have ended': {
    covers: ['s_barrier', 's_endpgm'],
    launch: { grid: 256, group: 256, lds: 768 },
    kernels: {
      main: {
        code: `${DATA}
          v_cmp_gt_u32 vcc, 192, v0
          s_cbranch_vccnz 1f
          s_endpgm
        1:
          ds_write_b32 v1, v0
          s_waitcnt 0
          s_barrier
          v_sub_u32 v2, 4 * 191, v1
          ds_read_b32 v2, v2
          s_waitcnt 0
          global_store_dword v1, v2, s[10:11]`,
      },
    },
    check(data: number[]): void {
      expect(data.slice(0, 256)).toEqual([...range(192).reverse(), ...range(64).fill(0)]);
    },
  },
  'a global barrier holds 40 groups, round after round': {
    covers: ['ds_gws_init', 'ds_gws_barrier'],
    launch: { grid: 40 * 64, before: 'initialise' },
    kernels: {
      initialise: { code: 's_mov_b32 m0, 0\nv_mov_b32 v2, 39\nds_gws_init v2 offset:3 gds' },
      main: {
        code: `${DATA}
          s_mov_b32 m0, 2 << 16
          v_mov_b32 v2, 39
          s_lshl_b32 s6, s6, 2
          .rept 3
            s_mov_b32 s20, 1
            s_atomic_add s20, s[10:11], 1024
            ds_gws_barrier v2 offset:1 gds
            s_load_dword s20, s[10:11], 1024 glc
            s_waitcnt 0
            s_atomic_add s20, s[10:11], s6
            ds_gws_barrier v2 offset:1 gds
          .endr`,
      },
    },
    check(data: number[]): void {
      expect(data.slice(0, 40)).toEqual(range(40).fill(40 + 80 + 120));
    },
  },
  "a user's trap handler runs, writes through the TMA, and resumes the kernel": {
    covers: ['s_trap', 's_rfe_b64'],
    launch: { handler: 'handler' },
    kernels: {
      main: trapping(7),
      handler: {
        code: `
          s_cselect_b32 ttmp2, 1, 2
          s_mov_b32 ttmp3, ttmp12
          s_store_dwordx4 ttmp[0:3], ttmp[14:15], 0
          s_store_dwordx2 ttmp[4:5], ttmp[14:15], 16
          s_dcache_wb
          ${RETURN_FROM_TRAP}`,
      },
    },
    check([
      low,
      high,
      sccInHandler,
      status = 0,
      free,
      ,
      ,
      ,
      trapLow,
      trapHigh = 0,
      sccAfter,
    ]: number[]): void {
      expect([low, high]).toEqual([trapLow, trapHigh + (7 << 16)]);
      expect({ sccInHandler, saved: status & 1, sccAfter }).toEqual({
        sccInHandler: 2,
        saved: 1,
        sccAfter: 1,
      });
      expect(free).not.toBe(0);
    },
  },
  'a trap handler is told the group and the wave': {
    covers: [],
    launch: { handler: 'handler', grid: 384, group: 128 },
    kernels: {
      main: { code: 's_trap 9' },
      handler: {
        code: `
          s_and_b32 ttmp2, ttmp11, 63
          s_lshl1_add_u32 ttmp2, ttmp8, ttmp2
          s_lshl_b32 ttmp2, 1, ttmp2
          s_atomic_add ttmp2, ttmp[14:15], 8
          ${RETURN_FROM_TRAP}`,
      },
    },
    check(data: number[]): void {
      expect(data[2]).toBe(0b111111);
    },
  },
  "a debug trap goes on under the runtime's handler": {
    covers: [],
    kernels: { main: trapping(3) },
    check(data: number[]): void {
      expect(data[10]).toBe(1);
    },
  },
  "a debug trap goes on when a user's handler passes it to the runtime's": {
    covers: [],
    launch: { handler: 'handler' },
    kernels: { main: trapping(3), handler: { code: PASS_TO_RUNTIME } },
    check(data: number[]): void {
      expect(data[10]).toBe(1);
    },
  },
  'a message interrupts the host about a signal, given only the low byte of its event': {
    covers: ['s_sendmsg'],
    launch: { interrupt: true },
    kernels: {
      main: {
        // The value is at byte 8 of a signal, and the id of its event at byte 24.
        code: `${DATA}
          s_load_dwordx2 s[20:21], s[4:5], 8
          s_waitcnt 0
          s_load_dword s22, s[20:21], 24
          s_mov_b64 s[24:25], 0
          s_atomic_swap_x2 s[24:25], s[20:21], 8 glc
          s_waitcnt 0
          s_and_b32 m0, s22, 0xff
          s_nop 0
          s_sendmsg sendmsg(MSG_INTERRUPT)
          s_store_dword s24, s[10:11], 0`,
      },
    },
    check([oldValue]: number[]): void {
      expect(oldValue).toBe(1);
    },
  },
  'the engine clock runs 68 times as fast as the real-time one': {
    covers: ['s_memtime', 's_memrealtime'],
    targets: CDNA,
    kernels: {
      main: {
        code: `${DATA}
          s_memrealtime s[20:21]
          s_memtime s[22:23]
          s_memrealtime s[24:25]
          s_waitcnt 0
          s_store_dwordx4 s[20:23], s[10:11], 0
          s_store_dwordx2 s[24:25], s[10:11], 16`,
      },
    },
    check(data: number[]): void {
      const [before = 0n, engine = 0n, after = 0n] = new BigUint64Array(Uint32Array.from(data).buffer);
      expect(before).toBeGreaterThan(0n);
      expect(engine).toBeGreaterThanOrEqual(68n * before);
      expect(engine).toBeLessThanOrEqual(68n * after);
    },
  },
  'arguments are preloaded after the other user registers, and the code that would load them is skipped': {
    covers: [],
    targets: CDNA,
    launch: { grid: 128 },
    kernels: {
      main: {
        descriptor: ['user_sgpr_kernarg_preload_length 3', 'user_sgpr_kernarg_preload_offset 1'],
        code: `s_trap 2
          .fill 63, 4, 0xbf800000
          ${DATA}
          s_load_dwordx4 s[20:23], s[4:5], 0
          s_mov_b64 s[24:25], s[6:7]
          s_mov_b64 s[26:27], s[8:9]
          s_waitcnt 0
          s_store_dwordx4 s[20:23], s[10:11], 0
          s_store_dwordx4 s[24:27], s[10:11], 16
          s_atomic_add s9, s[10:11], 32`,
      },
    },
    check(data: number[]): void {
      expect(data[2]).not.toBe(0);
      expect(data.slice(4, 7)).toEqual(data.slice(1, 4));
      expect(data[8]).toBe(0 + 1); // the groups' ids follow
    },
  },
  "the shader's cycle counter has 20 bits, and runs 68 times as fast as the real-time clock": {
    covers: ['s_sendmsg_rtn_b32', 's_sendmsg_rtn_b64'],
    targets: ['gfx1100'],
    kernels: {
      main: {
        code: `${DATA}
          s_sendmsg_rtn_b64 s[20:21], sendmsg(MSG_RTN_GET_REALTIME)
          s_getreg_b32 s22, hwreg(HW_REG_SHADER_CYCLES)
          s_sendmsg_rtn_b32 s23, sendmsg(MSG_RTN_GET_REALTIME)
          s_waitcnt 0
          s_store_dwordx4 s[20:23], s[10:11], 0
          s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)`,
      },
    },
    check([before = 0, high = 0, cycles = 0, after = 0]: number[]): void {
      expect(before + high).toBeGreaterThan(0);
      expect(cycles).toBeLessThan(2 ** 20);
      expect((cycles - 68 * before) & (2 ** 20 - 1)).toBeLessThanOrEqual(68 * ((after - before) >>> 0));
    },
  },
  'a group of 1000 has 32 waves of 32, each with scratch of its own, and the last one is partial': {
    covers: [],
    targets: ['gfx1100'],
    lanes: 32,
    launch: { grid: 1000, group: 1000, scratch: 4 },
    kernels: {
      main: {
        code: `${DATA}
          v_readfirstlane_b32 s20, v0
          s_bcnt1_i32_b32 s21, exec_lo
          v_lshl_or_b32 v2, s20, 8, s21
          scratch_store_b32 off, v2, off
          s_barrier
          scratch_load_b32 v3, off, off
          s_waitcnt 0
          global_store_b32 v1, v3, s[10:11]`,
      },
    },
    check(data: number[]): void {
      expect(data).toEqual(
        range(1024).map((n) => (n < 1000 ? ((n - (n % 32)) << 8) + (n < 992 ? 32 : 8) : 0)),
      );
    },
  },
  'an endless kernel of very many groups ends with its queue': {
    covers: [],
    launch: { grid: 2 ** 31, cancel: true },
    kernels: {
      main: { code: `${DATA}\nv_mov_b32 v2, 1\nglobal_store_dword v1, v2, s[10:11]\n1: s_branch 1b` },
    },
    check([started]: number[]): void {
      expect(started).toBe(1);
    },
  },
  'work-items know their place in three dimensions, and groups at the edge are partial': {
    covers: [],
    launch: { grid: '7,9,8', group: '5,4,6' },
    kernels: {
      main: {
        descriptor: [
          'system_sgpr_workgroup_id_y 1',
          'system_sgpr_workgroup_id_z 1',
          'system_vgpr_workitem_id 2',
        ],
        code: `${DATA}
          ${[5, 4, 6].map((size, n) => `v_bfe_u32 v${2 + n}, v0, ${10 * n}, 10\nv_mad_u32_u24 v${2 + n}, s${6 + n}, ${size}, v${2 + n}`).join('\n')}
          v_mad_u32_u24 v1, v4, 9, v3
          v_mad_u32_u24 v1, v1, 7, v2
          v_lshlrev_b32 v1, 2, v1
          v_mov_b32 v2, 1
          global_atomic_add v1, v2, s[10:11]`,
      },
    },
    check(data: number[]): void {
      expect(data).toEqual(range(1024).map((n) => Number(n < 7 * 9 * 8)));
    },
  },
};

export const WAVE_CHECKS: Record<string, WaveCheck> = Object.fromEntries(
  Object.entries(ALL_CHECKS).filter(([, { targets }]) => targets?.includes(gpu.gfx) ?? true),
);

export async function runWaveCheck({ kernels, launch, lanes }: WaveCheck): Promise<Outcome> {
  const outcome = await runKernel(await assemble(kernels, lanes), 'main', launch);
  succeeded(outcome);
  return outcome;
}
