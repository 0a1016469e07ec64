// Kernels for plain HSA programs. Each takes one pointer, which s[0:1] leads to.
#ifdef __gfx942__
#define glc sc0 sc1
#endif

.macro entry name, lds=0
  .rodata
  .p2align 6
  .amdhsa_kernel \name
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_kernarg_size 8
    .amdhsa_group_segment_fixed_size \lds
    .amdhsa_next_free_vgpr 4
    .amdhsa_next_free_sgpr 8
#ifndef __gfx1100__
    .amdhsa_accum_offset 4
#else
    .amdhsa_wavefront_size32 0
#endif
  .end_amdhsa_kernel
  .text
  .globl \name
  .p2align 8
  .type \name,@function
\name:
.endm

.macro kernel name, lds=0
  entry \name, \lds
  s_load_dwordx2 s[4:5], s[0:1], 0
  v_mov_b32 v0, 0
  s_waitcnt lgkmcnt(0)
.endm

// Sets the word to 1.
kernel set_flag
  v_mov_b32 v1, 1
  global_store_dword v0, v1, s[4:5] glc
  s_endpgm

// Ends when the word is not 0.
kernel await_flag
1:
  s_sleep 1
  global_load_dword v1, v0, s[4:5] glc
  s_waitcnt vmcnt(0)
  v_readfirstlane_b32 s6, v1
  s_cmp_eq_u32 s6, 0
  s_cbranch_scc1 1b
  s_endpgm

kernel do_trap
  s_trap 7
  s_endpgm

// A trap handler, which writes 42 to its memory and ends the wave.
entry handler
  v_mov_b32 v0, 0
  v_mov_b32 v1, 42
  global_store_dword v0, v1, ttmp[14:15] glc
  s_waitcnt vmcnt(0)
  s_endpgm

// Per wave, with the prologue: 11 vector, 7 scalar, 2 scalar memory and 6 LDS instructions, 3 loads and 5 stores.
kernel known_counts, 4
  s_load_dword s6, s[0:1], 0
  .rept 10
    v_mov_b32 v1, 0
  .endr
  .rept 7
    s_mov_b32 s7, 0
  .endr
  .rept 6
    ds_write_b32 v0, v1
  .endr
  .rept 3
    global_load_dword v2, v0, s[4:5]
  .endr
  .rept 5
    global_store_dword v0, v1, s[4:5]
  .endr
  s_endpgm
