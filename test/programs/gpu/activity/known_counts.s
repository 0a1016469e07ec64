// Each wave issues 5 vector ALU, 3 scalar ALU and 2 LDS instructions.
.text
.globl known
.p2align 8
.type known,@function
known:
  .rept 5
    v_mov_b32 v1, 0
  .endr
  .rept 3
    s_mov_b32 s0, 0
  .endr
  .rept 2
    ds_write_b32 v1, v1
  .endr
  s_endpgm

.rodata
.p2align 6
.amdhsa_kernel known
  .amdhsa_group_segment_fixed_size 4
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 8
#ifndef __gfx1100__
  .amdhsa_accum_offset 4
#else
  .amdhsa_wavefront_size32 0
#endif
.end_amdhsa_kernel

.amdgpu_metadata
amdhsa.version: [1, 1]
amdhsa.kernels:
  - .name: known
    .symbol: known.kd
    .kernarg_segment_size: 0
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 4
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 8
    .vgpr_count: 4
    .max_flat_workgroup_size: 1024
.end_amdgpu_metadata
