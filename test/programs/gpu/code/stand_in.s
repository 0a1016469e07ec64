// Stands in for scale(int*, int). It has no metadata, and uses the program's own variable `bias`.
// With BUFFER, it also writes the values that it is given there.
.text
.globl stand_in
.p2align 8
.type stand_in,@function
stand_in:
  s_load_dwordx2 s[4:5], s[0:1], 0
  s_getpc_b64 s[6:7]
  s_add_u32 s6, s6, bias@gotpcrel32@lo+4
  s_addc_u32 s7, s7, bias@gotpcrel32@hi+12
  s_load_dwordx2 s[6:7], s[6:7], 0
  v_lshl_add_u32 v0, s2, 6, v0
  v_lshlrev_b32 v0, 2, v0
  s_waitcnt lgkmcnt(0)
  s_load_dword s3, s[6:7], 0
  global_load_dword v1, v0, s[4:5]
  s_waitcnt vmcnt(0) lgkmcnt(0)
#ifdef BUFFER
  s_mov_b32 s6, BUFFER & 0xffffffff
  s_mov_b32 s7, BUFFER >> 32
  global_store_dword v0, v1, s[6:7]
#endif
  v_add_u32 v1, s3, v1
  global_store_dword v0, v1, s[4:5]
  s_endpgm

.rodata
.p2align 6
.amdhsa_kernel stand_in
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 12
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 8
#ifndef __gfx1100__
  .amdhsa_accum_offset 4
#endif
.end_amdhsa_kernel
