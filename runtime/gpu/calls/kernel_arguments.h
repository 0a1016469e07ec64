// A launch's explicit arguments, laid out as the kernel receives them, in whichever form the program gave
// them.
#pragma once

#include <hipx/abi/operations.h>

#include <string>

#include "gpu/calls/operands.h"

namespace hipx::gpu {

struct PackedArguments {
  std::string bytes;   // always the signature's whole size
  uint32_t count = 0;  // of the parameters, from the first on, that the program has passed
};

// From a `kernelParams` array or else an `extra` list.
PackedArguments packArguments(const hipx_signature& kernel, void* const* params, void* const* extra);

PackedArguments argumentsOf(const hipx_signature& kernel, const Operands& operands);

// Gives the call these in place of the program's, which stay as they are.
void replaceArguments(const hipx_signature& kernel, const Operands& operands, const std::string& bytes);

}  // namespace hipx::gpu
