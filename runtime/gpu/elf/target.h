// Which GPU a code object is for.
#pragma once

#include <string>

#include "gpu/elf/image.h"

namespace hipx::gpu::elf {

// "gfx90a:xnack-". Empty if neither the metadata nor the header tells.
std::string targetOf(const Image& image);

// The same from the header alone.
std::string targetInHeader(const Elf64_Ehdr& header);

// The same from "amdgcn-amd-amdhsa--gfx90a:xnack-".
std::string_view targetIn(std::string_view triple);

// Whether the processors are the same, and `gpu` has each feature that `code` fixes.
bool runsOn(std::string_view code, std::string_view gpu);

}  // namespace hipx::gpu::elf
