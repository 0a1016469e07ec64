// What stops a running kernel. Each refusal stands beside the nearest thing that is allowed.
import { beforeEach, describe, expect, it } from 'vitest';
import { needsVirtualGpu, succeeded } from '../../../support/index.js';
import { assemble, type Kernel, type Launch, type Outcome, runKernel } from './assembly.js';
import { describeBuffer, SWIZZLES } from './cases/spaces.js';
import { scratchAccess, spelled } from './target.js';
import { DATA, PASS_TO_RUNTIME, RETURN_FROM_TRAP } from './wave-checks.js';

interface Refusal {
  code: string;
  launch?: Launch;
  descriptor?: string[];
  handler?: string;
  /** In the virtual GPU's own message. */
  says: string;
  /** A change to the code or the launch with which the kernel runs to its end. */
  allowed?: { code?: string; launch?: Launch };
}

const PAGE: Launch = { page: 'writable' };
const SWIZZLED_BUFFER = `s_mov_b64 s[12:13], s[10:11]\n${describeBuffer(64, SWIZZLES)}`;

/** `code` is refused with the offset that is one byte too far. */
function boundary(
  code: (offset: number) => string,
  last: number,
  launch: Launch,
  says: string,
  step = 1,
): Refusal {
  return { code: code(last + step), launch, says, allowed: { code: code(last) } };
}

function flat(base: string, access: string): (offset: number) => string {
  return (offset) => `s_mov_b64 s[20:21], ${base}\nv_mov_b32 v3, s21\nv_mov_b32 v2, ${offset}\n${access}`;
}

const REFUSALS: Record<string, Refusal> = {
  'an unknown instruction': {
    code: 's_nop 0\nv_cubeid_f32 v0, v1, v2, v3',
    says: 'unknown instruction: `v_cubeid_f32 v0, v1, v2, v3` at +0x14 in kernel refused',
    allowed: { code: 's_branch 1f\nv_cubeid_f32 v0, v1, v2, v3\n1:' },
  },
  'bytes that are no instruction': {
    code: '.long 0xffffffff',
    says: 'unknown instruction: `.long 0xffffffff`',
  },
  'an unknown modifier': {
    code: 'v_cvt_i32_f32 v0, v1 mul:2',
    says: "unknown modifier 'mul:2': `v_cvt_i32_f32_e64",
  },
  'clamp where it is not modelled': {
    code: 'v_mul_u32_u24 v0, v1, v2 clamp',
    says: "unknown modifier 'clamp'",
  },
  'an unknown operand': { code: 's_mov_b32 s0, src_shared_limit', says: "unknown operand 'src_shared_limit" },
  'a wide access to a swizzled buffer': {
    code: `${SWIZZLED_BUFFER}\nbuffer_load_dwordx2 v[2:3], off, s[44:47], 0`,
    says: 'unknown buffer',
    allowed: { code: `${SWIZZLED_BUFFER}\nbuffer_load_dword v2, off, s[44:47], 0` },
  },
  'a buffer whose range reaches past its memory': boundary(
    (records) =>
      `s_mov_b64 s[12:13], s[10:11]\n${describeBuffer(records)}\nbuffer_load_dword v2, v1, s[44:47], 0 offen offset:4000`,
    4096,
    PAGE,
    'by thread (24, 0, 0) of block (0, 0, 0): `buffer_load_dword',
    4,
  ),
  'a fault, naming its thread, block, instruction and kernel': {
    descriptor: ['system_vgpr_workitem_id 2', 'system_sgpr_workgroup_id_y 1'],
    code: `v_cmp_eq_u32 vcc, 5 | 2 << 10 | 3 << 20, v0
      s_mul_i32 s6, s6, s7
      s_lshl_b32 s6, s6, 11
      v_mov_b32 v2, s6
      v_cndmask_b32 v2, 0, v2, vcc
      global_store_dword v2, v0, s[10:11]`,
    launch: { ...PAGE, group: '8,4,4', grid: '24,8,4' },
    says: ' by thread (5, 2, 3) of block (2, 1, 0): `global_store_dword v2, v0, s[10:11]` at +0x28 in kernel refused',
    allowed: { launch: { ...PAGE, group: '8,4,4', grid: '16,8,4' } },
  },
  'a fault of a scalar load, naming its wave': {
    code: 'v_cmp_gt_u32 vcc, 64, v0\ns_cbranch_vccnz 1f\ns_load_dword s20, s[10:11], 4096\n1:',
    launch: { ...PAGE, group: 128, grid: 128 },
    says: ' by the wave of thread (64, 0, 0) of block (0, 0, 0): `s_load_dword s20, s[10:11], 0x1000` at +0x18',
    allowed: { launch: PAGE },
  },
  'a load whose last byte is unmapped': boundary(
    (offset) => `global_load_dword v2, v1, s[10:11] offset:${offset}`,
    4096 - 256,
    PAGE,
    'read of unmapped memory',
  ),
  'a store by one lane whose last byte is unmapped': boundary(
    (offset) => `s_mov_b64 exec, 1\nglobal_store_dwordx4 v1, v[4:7], s[10:11] offset:${offset}`,
    4096 - 16,
    PAGE,
    'unmapped memory',
  ),
  'a scalar load whose last word is unmapped': boundary(
    (offset) => `s_load_dwordx4 s[20:23], s[10:11], ${offset}`,
    4096 - 16,
    PAGE,
    'read of unmapped memory',
    4,
  ),
  ...Object.fromEntries(
    [
      'global_store_byte v1, v0, s[10:11]',
      'global_atomic_or v1, v0, s[10:11]',
      's_store_dword s0, s[10:11], 0',
    ].map((access) => [
      `${access.split(' ', 1).join()} to read-only memory that has just been read`,
      {
        code: `s_load_dword s20, s[10:11], 0\n${access}`,
        launch: { page: 'read-only' },
        says: 'read-only memory',
        allowed: { launch: PAGE },
      },
    ]),
  ),
  'a jump to memory that is not executable': {
    code: 's_setpc_b64 s[10:11]',
    launch: PAGE,
    says: 'non-executable',
  },
  'a misaligned atomic': boundary(
    (offset) => `global_atomic_add v1, v0, s[10:11] offset:${offset}`,
    4,
    {},
    'misaligned atomic',
    2,
  ),
  "an LDS write past the packet's size": boundary(
    (offset) => `ds_write_b32 v1, v0 offset:${offset}`,
    44,
    { lds: 300 },
    '4 bytes at offset 297 of LDS, of which the dispatch has 300',
  ),
  "an LDS read by one lane past the packet's size": boundary(
    (offset) => `s_mov_b64 exec, 2\nds_read_b32 v2, v1 offset:${offset}`,
    292,
    { lds: 300 },
    'at offset 297 of LDS',
  ),
  "a flat access past the packet's LDS": boundary(
    flat('src_shared_base', 'flat_store_dword v[2:3], v0'),
    296,
    { lds: 300 },
    'of LDS',
  ),
  "a scratch access past the packet's size": boundary(
    (offset) => scratchAccess('store', 'dword', 'v0', offset),
    16,
    { scratch: 20 },
    'at offset 17 of scratch',
  ),
  "a flat access past the packet's scratch": boundary(
    flat('src_private_base', 'flat_load_dword v0, v[2:3]'),
    16,
    { scratch: 20 },
    'of scratch',
  ),
  'a packet with less LDS than its kernel': {
    code: '',
    descriptor: ['group_segment_fixed_size 256'],
    launch: { lds: 255 },
    says: "the packet's LDS size is 255, but must be at least 256 for kernel refused",
    allowed: { launch: { lds: 256 } },
  },
  'a packet with less scratch than its kernel': {
    code: '',
    descriptor: ['private_segment_fixed_size 32'],
    launch: { scratch: 16 },
    says: "the packet's scratch size is 16, but must be at least 32",
    allowed: { launch: { scratch: 32 } },
  },
  'more LDS than the GPU has': {
    code: '',
    launch: { lds: 65537 },
    says: 'at most 65536',
    allowed: { launch: { lds: 65536 } },
  },
  'a group of more than 1024': {
    code: '',
    launch: { group: '33,32' },
    says: 'work-group size is 1056',
    allowed: { launch: { group: '32,32' } },
  },
  'a scalar load that starts past the arguments, unlike one that is only too wide': boundary(
    (offset) => `s_load_dwordx4 s[20:23], s[4:5], ${offset}`,
    12,
    {},
    'offset 16 of the kernel arguments, which have 16 bytes',
    4,
  ),
  'a vector load past the arguments': boundary(
    (offset) => `v_mov_b32 v1, ${offset}\nglobal_load_ubyte v2, v1, s[4:5]`,
    15,
    {},
    'offset 16 of the kernel arguments',
  ),
  'a write to ttmp outside a handler': {
    code: 's_mov_b32 ttmp2, 0',
    says: 'outside a trap handler: `s_mov_b32 ttmp2, 0`',
  },
  's_rfe_b64 outside a handler': { code: 's_rfe_b64 s[10:11]', says: 'outside a trap handler' },
  'a write to STATUS outside a handler': {
    code: 's_setreg_b32 hwreg(HW_REG_STATUS), s0',
    says: 'outside a trap handler',
  },
  "an abort trap under the runtime's handler": {
    code: 's_trap 2',
    says: 'trap 2: `s_trap 2`',
    allowed: { code: 's_trap 3' },
  },
  "an abort trap that a user's handler passes to the runtime's": {
    code: 's_trap 2',
    handler: PASS_TO_RUNTIME,
    says: 'trap 2',
  },
  'a wave that its handler halts': {
    code: 's_trap 7',
    handler: `s_bitset1_b32 ttmp12, 13\n${RETURN_FROM_TRAP}`,
    says: 'halted the wave',
  },
};

async function launchKernel({ code, descriptor, handler, launch }: Refusal): Promise<Outcome> {
  const kernels: Record<string, Kernel> = { refused: { code: `${DATA}\n${code}`, descriptor } };
  if (handler) kernels.handler = { code: handler };
  return runKernel(await assemble(kernels), 'refused', { ...launch, ...(handler && { handler: 'handler' }) });
}

describe('the virtual GPU refuses', () => {
  beforeEach((context) => {
    needsVirtualGpu(context);
  });

  it.for(Object.entries(REFUSALS))('%s', async ([, refusal]) => {
    const { status, stderr } = await launchKernel(refusal);
    expect(stderr.split('\n').find((line) => line.startsWith('hipx: '))).toContain(spelled(refusal.says));
    expect(status).not.toBe(0);
    if (refusal.allowed) succeeded(await launchKernel({ ...refusal, ...refusal.allowed }));
  });
});
