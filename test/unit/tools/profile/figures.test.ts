import { expect, it } from 'vitest';

import { flopsOf } from '../../../../sdk/ts/tools/profile/figures.js';

it.for([
  ['v_add_f32 v0, v1, v2', 10],
  ['v_add_u32 v0, v1, v2', 0],
  ['v_max_f32 v0, v1, v2', 0],
  ['v_rcp_f64 v[0:1], v[2:3]', 10],
  ['v_fma_mix_f32 v0, v1, v2, v3', 20],
  ['v_pk_fma_f16 v0, v1, v2, v3', 40],
  ['v_dot2c_f32_f16 v0, v1, v2', 40],
  ['v_dot4c_i32_i8 v0, v1, v2', 0],
  ['global_atomic_pk_add_f16 v0, v1, s[0:1]', 20],
  ['v_dual_fmac_f32 v0, v1, v2 :: v_dual_mul_f32 v3, v4, v5', 30],
  ['v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], 0', 2 * 32 * 32 * 8],
  ['v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], 0', 2 * 4 * 4 * 4 * 16],
  ['v_mfma_f32_4x4x4_16b_f16 a[0:3], v[0:1], v[2:3], 0', 2 * 4 * 4 * 4 * 16],
  ['v_mfma_f32_16x16x8bf16 a[0:3], v0, v1, 0', 2 * 16 * 16 * 8],
  ['v_mfma_i32_16x16x16i8 a[0:3], v0, v1, 0', 0],
  ['v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]', 2 * 16 ** 3],
] as const)('one wave with ten lanes in `%s` makes %d floating-point operations', ([text, flops]) => {
  expect(flopsOf({ opcode: text.replace(/ .*/, ''), text }, 1, 10)).toBe(flops);
});
