// A trap handler. It writes the trap's number to BUFFER, or else to its own memory, and resumes the kernel.
#ifdef __gfx942__
#define glc sc0 sc1
#endif
.text
.globl handler
.p2align 8
.type handler,@function
handler:
#ifdef BUFFER
  s_mov_b32 ttmp14, BUFFER & 0xffffffff
  s_mov_b32 ttmp15, BUFFER >> 32
#endif
  s_mov_b64 ttmp[2:3], exec
  s_mov_b64 exec, 1
  s_waitcnt vmcnt(0)
  v_readlane_b32 ttmp4, v0, 0
  v_readlane_b32 ttmp5, v1, 0
  v_mov_b32 v0, 0
  v_mov_b32 v1, ttmp1
  v_bfe_u32 v1, v1, 16, 8
  global_store_dword v0, v1, ttmp[14:15] glc
  s_waitcnt vmcnt(0)
  v_writelane_b32 v0, ttmp4, 0
  v_writelane_b32 v1, ttmp5, 0
  s_mov_b64 exec, ttmp[2:3]
  s_add_u32 ttmp0, ttmp0, 4
  s_addc_u32 ttmp1, ttmp1, 0
  s_setreg_b32 hwreg(HW_REG_STATUS), ttmp12
  s_rfe_b64 ttmp[0:1]

.rodata
.p2align 6
.amdhsa_kernel handler
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 12
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 8
#ifndef __gfx1100__
  .amdhsa_accum_offset 4
#endif
.end_amdhsa_kernel
