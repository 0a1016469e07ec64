#include "injected_code.h"

// The numbers before (%rbx) are offsets in Request.
__asm__(R"(
  .pushsection .rodata
  .globl hipx_detour, hipx_detour_end
  .hidden hipx_detour, hipx_detour_end
  .balign 8
hipx_detour:
  pushfq
  .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx, rbp, r12, r13
  push %\register
  .endr
  cld
  mov %rsp, %rbp
  lea 112(%rsp), %rbx

  # Saves the floating-point and vector registers, into an area whose header must be zeros.
  sub $4096, %rsp
  and $-64, %rsp
  lea 512(%rsp), %rdi
  xor %eax, %eax
  mov $8, %ecx
  rep stosq
  mov $0xff, %eax
  xor %edx, %edx
  xsave64 (%rsp)

  # The new thread inherits the blocked signals.
  lea 96(%rbx), %rsi
  lea 104(%rbx), %rdx
  call 7f
  call *48(%rbx)
  mov %rax, %r12
  mov (%rax), %r13d

  # mmap(page, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0)
  mov 16(%rbx), %rdi
  mov $4096, %esi
  mov $3, %edx
  mov $0x100022, %r10d
  or $-1, %r8
  xor %r9d, %r9d
  mov $9, %eax
  syscall
  cmp %rax, %rdi
  jne 2f
  mov %rbx, %rsi
  mov $512, %ecx
  rep movsq

  lea 88(%rbx), %rdi
  xor %esi, %esi
  lea 3f(%rip), %rdx
  mov %rax, %rcx
  call *32(%rbx)
  test %eax, %eax
  jz 1f
  mov 16(%rbx), %rdx
  mov %eax, 8(%rdx)
  jmp 2f
1:
  mov 88(%rbx), %rdi
  call *40(%rbx)
2:
  mov %r13d, (%r12)
  lea 104(%rbx), %rsi
  xor %edx, %edx
  call 7f
  mov $0xff, %eax
  xor %edx, %edx
  xrstor64 (%rsp)
  mov %rbp, %rsp
  .irp register, r13, r12, rbp, rbx, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
  pop %\register
  .endr
  popfq
  lea 4096(%rsp), %rsp
  ret $128

  # The new thread.
3:
  push %rbx
  mov %rdi, %rbx
  mov 24(%rbx), %rax
  test %rax, %rax
  jnz 4f
  lea 192(%rbx), %rdi
  mov $2, %esi
  call *56(%rbx)
  test %rax, %rax
  jz 5f
  mov %rax, %rdi
  lea 128(%rbx), %rsi
  call *64(%rbx)
  test %rax, %rax
  jz 5f
4:
  lea 144(%rbx), %rdi
  mov 80(%rbx), %esi
  xor %edx, %edx
  cmp %rdx, 24(%rbx)
  sete %dl
  call *%rax
  jmp 6f
5:
  call *72(%rbx)
6:
  mov %rax, (%rbx)
  test %rax, %rax
  jz 8f
  # nanosleep, and then munmap
  lea 112(%rbx), %rdi
  xor %esi, %esi
  mov $35, %eax
  syscall
8:
  mov %rbx, %rdi
  mov $4096, %esi
  mov $11, %eax
  syscall
  pop %rbx
  ret

  # rt_sigprocmask(SIG_SETMASK, %rsi, %rdx, 8)
7:
  mov $2, %edi
  mov $8, %r10d
  mov $14, %eax
  syscall
  ret
  .balign 8, 0
hipx_detour_end:
  .popsection
)");
