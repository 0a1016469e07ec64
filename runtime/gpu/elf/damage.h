// Checks a tool's code object before ROCr's loader gets it, which trusts every offset and index in it.
#pragma once

#include <string>
#include <string_view>

namespace hipx::gpu::elf {

// The first fault in the structure of a linked GPU ELF file, or nothing. A wrong instruction or constant
// cannot be told from a right one.
std::string damageIn(std::string_view file);

}  // namespace hipx::gpu::elf
