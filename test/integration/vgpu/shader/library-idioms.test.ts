// What AMD's own libraries rely on, and other code does not.
import { beforeEach, expect, it } from 'vitest';
import { needsVirtualGpu, succeeded } from '../../../support/index.js';
import { assemble, type Outcome, runKernel } from './assembly.js';
import { isRdna } from './target.js';

beforeEach((context) => {
  needsVirtualGpu(context);
  context.skip(isRdna, "RDNA: the code is written in gfx9's instructions");
});

/** Each lane stores v2 after `code`. The data start as ones. */
async function storeAfter(code: string, name = 'idiom'): Promise<Outcome> {
  const whole = `s_load_dwordx2 s[10:11], s[4:5], 0
    v_lshlrev_b32 v1, 2, v0
    v_mov_b32 v2, 7
    ${code}
    s_waitcnt lgkmcnt(0)
    global_store_dword v1, v2, s[10:11]`;
  const kernels = await assemble({ [name]: { code: whole } });
  return runKernel(kernels, name, { grid: 64, group: 64, lds: 256 }, new Uint32Array(1024).fill(1));
}

const readLds = (offset: number): string => `v_mov_b32 v3, ${offset}\nds_read_b32 v2, v3`;

it('reads zeros at the one offset beyond LDS that is used to clear registers', async () => {
  const zeros = await storeAfter(readLds(0xf00000));
  succeeded(zeros);
  expect([...zeros.data.subarray(0, 65)]).toEqual([...Array<number>(64).fill(0), 1]);
  expect((await storeAfter(readLds(0xf00004))).stderr).toContain('at offset 15728644 of LDS');
  expect((await storeAfter('v_mov_b32 v3, 0xf00000\nds_write_b32 v3, v2')).stderr).toContain('of LDS');
});

it("lets rocFFT's kernels, and no others, read just beyond LDS", async () => {
  expect((await storeAfter(readLds(256), 'fft_rtc_fwd')).data[0]).toBe(0);
  expect((await storeAfter(readLds(256))).stderr).toContain('at offset 256 of LDS');
});

it('takes a carry in with no wait states', async () => {
  const outcome = await storeAfter('v_add_co_u32_e64 v3, vcc, v2, -1\nv_addc_co_u32_e64 v2, vcc, v2, 0, vcc');
  succeeded(outcome);
  expect(outcome.data[0]).toBe(8);
});

it('uses the result of v_dot2_f32_f16 with no wait states', async () => {
  const outcome = await storeAfter(
    'v_mov_b32 v3, 0x40003c00\nv_dot2_f32_f16 v3, v3, v3, 0\nv_cvt_u32_f32 v2, v3',
  );
  succeeded(outcome);
  expect(outcome.data[0]).toBe(1 * 1 + 2 * 2);
});

it.for([
  ['v_cmpx_lt_u32_e64 s[20:21], v0, 2', [10, 10, 1]],
  ['v_cmpx_class_f32_e64 s[20:21], v0, 64', [8, 1, 1]],
] as const)('runs %s, whose mask also goes to scalar registers', async ([compare, expected]) => {
  const outcome = await storeAfter(`${compare}\ns_nop 4\nv_add_u32 v2, s20, v2`);
  succeeded(outcome);
  expect([...outcome.data.subarray(0, 3)]).toEqual(expected);
});
