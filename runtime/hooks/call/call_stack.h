// The two halves of hipx_call_stack. Walking is quick, and naming is not.
#pragma once

#include <hipx/abi/stacks.h>

#include <cstdint>
#include <vector>

namespace hipx::hooks {

// In a hook: an address within each call instruction, from the hooked function's caller outwards.
std::vector<uintptr_t> walkStack();

hipx_frame describeFrame(uintptr_t address);

}  // namespace hipx::hooks
