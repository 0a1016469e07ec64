// scale(float* values, float factor) for gfx90a, gfx942 and gfx1100, with a store of v1 to the debug buffer.
.text
.globl debug_scale
.p2align 8
.type debug_scale,@function
debug_scale:
  v_lshlrev_b32 v0, 2, s2  // from the block's index
  s_load_dwordx2 s[2:3], s[0:1], 0
  s_load_dword s4, s[0:1], 8
  s_waitcnt lgkmcnt(0)
  global_load_dword v1, v0, s[2:3]
  s_waitcnt vmcnt(0)

  s_mov_b32 s6, BUFFER & 0xffffffff
  s_mov_b32 s7, BUFFER >> 32
  global_store_dword v0, v1, s[6:7]

  v_mul_f32 v1, s4, v1
  global_store_dword v0, v1, s[2:3]
  s_endpgm

.rodata
.p2align 6
.amdhsa_kernel debug_scale
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 12
  .amdhsa_next_free_vgpr 2
  .amdhsa_next_free_sgpr 8
#ifndef __gfx1100__
  .amdhsa_accum_offset 4
#endif
.end_amdhsa_kernel
