// The functions that hipx stands in front of, and the slot through which each is called.
#pragma once

#include "generated/libraries.h"
#include "generated/release.h"

namespace hipx::attach {

struct Export {
  const char* symbol;
  Library library;
  release::Slot tableSlot;  // in the runtime's own table
  bool borrowsSlot;         // it passes through that slot, but the slot is another function's
};

#pragma GCC visibility push(hidden)
extern const Export kExports[release::kFunctionCount];

extern "C" {
// Where each call goes. Written atomically.
extern void* hipx_slots[release::kFunctionCount];
// Trampoline i is `jmp *hipx_slots[i]`. It touches no register, so it needs no prototype.
extern char hipx_trampolines[release::kFunctionCount][8];
}
#pragma GCC visibility pop

#define HIPX_DEFINE_TRAMPOLINES(count)       \
  void* hipx_slots[count];                   \
  __asm__(                                   \
      ".pushsection .text\n"                 \
      ".balign 8\n"                          \
      ".globl hipx_trampolines\n"            \
      ".hidden hipx_trampolines\n"           \
      "hipx_trampolines: .cfi_startproc\n"   \
      ".set .Lslot, 0\n"                     \
      ".rept " #count                        \
      "\n"                                   \
      "jmp *hipx_slots + 8 * .Lslot(%rip)\n" \
      ".balign 8\n"                          \
      ".set .Lslot, .Lslot + 1\n"            \
      ".endr\n"                              \
      ".cfi_endproc\n"                       \
      ".popsection")

}  // namespace hipx::attach
