// Kernels in assembly that are hard to rewrite. Each runs in 2 blocks of 100 threads, and stores a checksum for each thread.
import { compileText, gpu } from '../../../support/index.js';

const isRdna = gpu.gfx === 'gfx1100';
const SGPRS = isRdna ? 106 : 102;

interface Kernel {
  readonly code: string;
  readonly vgprs?: number;
  readonly agprs?: number;
  readonly sgprs?: number;
  readonly scratch?: number;
  readonly preloads?: boolean;
}

const repeat = (from: number, end: number, line: (index: number) => string): string =>
  Array.from({ length: end - from }, (_, index) => line(from + index)).join('\n');

const ADD = isRdna ? 'v_add_nc_u32' : 'v_add_u32';
const WORD = isRdna ? 'b32' : 'dword';
const SETTLE = isRdna ? 's_waitcnt_depctr 0' : 's_nop 4';

/** Every register has a value of its own, and so have SCC and VCC, while some lanes load and store. */
function crowded(lanes: number, vgprs: number, agprs: number, sgprs: number, extra = ''): Kernel {
  const [mask, exec, vcc, saved] =
    lanes === 64 ? ['b64', 'exec', 'vcc', 's[6:7]'] : ['b32', 'exec_lo', 'vcc_lo', 's6'];
  const access = (word: number, comparison: string): string => `
    v_cmp_gt_u32 ${vcc}, ${20 + word}, v0
    s_cmp_${comparison}_u32 s8, s9
    global_load_${WORD} v3, v1, s[4:5] offset:${4 * word}
    s_load_${WORD} s10, s[4:5], ${4 * word}
    s_waitcnt vmcnt(0) lgkmcnt(0)
    s_addc_u32 s11, s11, s10
    v_cndmask_b32 v2, v2, v3, ${vcc}`;
  const fold = (operand: string): string => `v_mul_lo_u32 v2, v2, 31\n${ADD} v2, ${operand}, v2`;
  const code = `
    ${extra}
    ${repeat(2, vgprs, (index) => `${ADD} v${index}, ${index}, v1`)}
    ${repeat(0, agprs, (index) => `v_accvgpr_write_b32 a${index}, v${4 + (index % 200)}`)}
    ${repeat(8, sgprs, (index) => `s_mov_b32 s${index}, ${1000 * index}`)}
    ${access(1, 'eq')}
    v_cmp_lt_u32 ${vcc}, 70, v0
    s_and_saveexec_${mask} ${saved}, ${vcc}
    ${SETTLE}
    ${access(60, 'lg')}
    s_mov_${mask} ${exec}, ${saved}
    ${SETTLE}
    ${repeat(3, vgprs, (index) => fold(`v${index}`))}
    ${repeat(0, agprs, (index) => `v_accvgpr_read_b32 v3, a${index}\n${fold('v3')}`)}
    ${repeat(0, sgprs, (index) => (index >= 8 || index === 2 ? fold(`s${index}`) : ''))}
    ${extra && fold('m0')}`;
  return { code, vgprs, agprs, sgprs };
}

/** A loop with many blocks, whose branch cannot reach once it is probed, and a jump as rocBLAS makes them. */
const FAR = `
  s_mov_b32 s8, 2
  again:
  .rept 1500
  global_load_${WORD} v3, v1, s[4:5]
  s_waitcnt vmcnt(0)
  ${ADD} v2, v2, v3
  .endr
  .rept 300
  s_cmp_eq_u32 s8, 1
  s_cbranch_scc1 1
  ${ADD} v2, 1, v2
  .endr
  s_sub_u32 s8, s8, 1
  s_cmp_lg_u32 s8, 0
  s_cbranch_scc1 again
  s_getpc_b64 s[10:11]
  here:
  s_add_i32 s12, there - here - 4, 4
  s_cmp_ge_i32 s12, 0
  s_cbranch_scc1 forward
  s_abs_i32 s12, s12
  s_sub_u32 s10, s10, s12
  s_subb_u32 s11, s11, 0
  s_setpc_b64 s[10:11]
  forward:
  s_add_u32 s10, s10, s12
  s_addc_u32 s11, s11, 0
  s_cmp_eq_u32 s8, 0
  s_setpc_b64 s[10:11]
  there:
  s_cselect_b32 s8, 5, 6
  ${ADD} v2, s8, v2`;

/** It calls a function by an address that hipx cannot work out. */
const STRAY = `
  s_getpc_b64 s[10:11]
  from:
  s_mul_i32 s12, hidden - from, 1
  s_add_u32 s10, s10, s12
  s_addc_u32 s11, s11, 0
  s_swappc_b64 s[30:31], s[10:11]
  s_branch back
  hidden:
  ${ADD} v2, 3, v2
  s_setpc_b64 s[30:31]
  back:`;

export function hardKernels(lanes: number): Record<string, Kernel> {
  const agprs = isRdna ? 0 : 256;
  return {
    all_scalars: crowded(lanes, 204, 0, SGPRS),
    all_vectors: crowded(lanes, 256, 0, 40),
    all_but_agprs: crowded(lanes, 256, 0, SGPRS),
    all_but_scalars: crowded(lanes, 256, agprs, 40),
    all_but_m0: crowded(lanes, 256, agprs, SGPRS),
    large_stack: { ...crowded(lanes, 256, agprs, SGPRS - 2, 's_mov_b32 m0, 77'), scratch: 5000 },
    ...(gpu.gfx === 'gfx942' && { preloading: { code: `${ADD} v2, s2, v2`, preloads: true } }),
  };
}

export function otherKernels(lanes: number): Record<string, Kernel> {
  return {
    far: { code: FAR },
    stray: { code: STRAY },
    unknown: { code: 's_cmp_eq_u32 0, 0\ns_cbranch_scc1 over\n.long 0xbfff0000\nover:' },
    nothing_to_spare: { ...crowded(lanes, 256, isRdna ? 0 : 256, SGPRS, 's_mov_b32 m0, 77'), scratch: 5000 },
  };
}

function source(
  name: string,
  { code, vgprs = 8, agprs = 0, sgprs = 40, scratch = 0, preloads }: Kernel,
  lanes: number,
): string {
  const scratchDirective =
    gpu.gfx === 'gfx90a' ? 'system_sgpr_private_segment_wavefront_offset' : 'enable_private_segment';
  const directives = [
    'user_sgpr_kernarg_segment_ptr 1',
    'kernarg_size 8',
    `next_free_vgpr ${vgprs + agprs}`,
    `next_free_sgpr ${sgprs}`,
    isRdna ? `wavefront_size32 ${Number(lanes === 32)}` : `accum_offset ${vgprs}`,
    `private_segment_fixed_size ${scratch}`,
    `${scratchDirective} ${Number(scratch > 0)}`,
    ...(preloads ? ['user_sgpr_kernarg_preload_length 2', 'user_sgpr_count 4'] : []),
  ];
  const arrival = preloads
    ? 's_trap 2\n.p2align 8\ns_mov_b32 s6, s4\ns_mov_b64 s[4:5], s[2:3]\ns_mov_b32 s2, s6'
    : `s_load_${isRdna ? 'b64' : 'dwordx2'} s[4:5], s[0:1], 0\ns_waitcnt lgkmcnt(0)`;
  return `
    .rodata
    .p2align 6
    .amdhsa_kernel ${name}
    ${directives.map((directive) => `.amdhsa_${directive}`).join('\n')}
    .end_amdhsa_kernel
    .text
    .globl ${name}
    .p2align 8
    .type ${name},@function
    ${name}:
    ${arrival}
    v_lshl_add_u32 v1, s2, 7, v0
    v_lshlrev_b32 v1, 2, v1
    v_mov_b32 v2, 0
    ${code}
    global_store_${WORD} v1, v2, s[4:5] offset:2048
    s_endpgm`;
}

export function assemble(kernels: Record<string, Kernel>, lanes: number): Promise<string> {
  const all = Object.entries(kernels);
  const described = all.map(([name, { vgprs = 8, agprs = 0, scratch = 0 }]) => ({
    '.name': name,
    '.symbol': `${name}.kd`,
    '.args': [{ '.offset': 0, '.size': 8, '.value_kind': 'global_buffer', '.address_space': 'global' }],
    '.kernarg_segment_size': 8,
    '.kernarg_segment_align': 8,
    '.group_segment_fixed_size': 0,
    '.private_segment_fixed_size': scratch,
    '.wavefront_size': lanes,
    '.sgpr_count': SGPRS,
    '.vgpr_count': vgprs + agprs,
    '.max_flat_workgroup_size': 128,
  }));
  const metadata = JSON.stringify(
    {
      'amdhsa.version': [1, 1],
      'amdhsa.target': `amdgcn-amd-amdhsa--${gpu.gfx}`,
      'amdhsa.kernels': described,
    },
    undefined,
    1,
  );
  const text = `${all.map(([name, kernel]) => source(name, kernel, lanes)).join('\n')}\n.amdgpu_metadata\n${metadata}\n.end_amdgpu_metadata\n`;
  return compileText('hard.s', text, { flags: isRdna && lanes === 64 ? ['-mwavefrontsize64'] : [] });
}

export const WAVE_SIZES: readonly number[] = isRdna ? [32, 64] : [64];
