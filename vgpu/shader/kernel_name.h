// The name of a kernel, for messages.
#pragma once

#include <string>

#include "common/gpu_memory.h"

namespace vgpu {

// From the symbols of the loaded code object around the descriptor. Failing that, "at" and its address.
std::string findKernelSymbol(const GpuMemory& memory, u64 descriptorAddress);

// The same, demangled.
std::string findKernelName(const GpuMemory& memory, u64 descriptorAddress);

}  // namespace vgpu
