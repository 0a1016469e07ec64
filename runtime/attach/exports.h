// The functions that hipx stands in front of, and the slot through which each is called.
#pragma once

#include "generated/libraries.h"
#include "generated/release.h"

namespace hipx::attach {

// With those that are added. sdk/ts/setup/added-apis.ts has the same.
constexpr size_t kMaxFunctions = 16384;
constexpr size_t kMaxLibraries = 64;

// How the soname of this build's HIP starts.
constexpr const char* kOwnHip = kLibraries[static_cast<size_t>(Library::Hip)].sonamePrefix;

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
extern void* hipx_slots[kMaxFunctions];
// Trampoline i is `jmp *hipx_slots[i]`. It touches no register, so it needs no prototype.
extern char hipx_trampolines[kMaxFunctions][8];
}
#pragma GCC visibility pop

// The symbol of any function. That of an added library is known once its code is loaded.
const char* symbolOf(size_t index);

}  // namespace hipx::attach
