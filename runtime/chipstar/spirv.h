// Reads the kernels of a SPIR-V module that was compiled for chipStar. Every read is checked against its
// size.
#pragma once

#include <string_view>
#include <vector>

#include "gpu/elf/kernel_description.h"

namespace hipx::chipstar {

// A kernel whose arguments take more is left out.
constexpr uint32_t kMaxArgumentBytes = 1 << 20;

// The program's kernels, with the arguments that a launch passes, at the offsets that they have in an `extra`
// buffer. `name` is left empty. A kernel with a parameter of an unknown type is left out, and a damaged
// module has none.
std::vector<gpu::KernelDescription> kernelsIn(std::string_view module);

}  // namespace hipx::chipstar
