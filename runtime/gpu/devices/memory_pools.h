// Memory of hipx's own, from HSA's pools.
#pragma once

#include "gpu/devices/devices.h"

namespace hipx::gpu {

enum class HostMemory {
  Coherent,    // fine-grained
  Uncached,    // as for kernel arguments
  Executable,  // for command buffers
};

// Whole pages, or null. Every GPU can reach those on the host. freeMemory takes either kind.
void* allocateOnHost(size_t bytes, HostMemory kind);
void* allocateOnDevice(const Device& gpu, size_t bytes);
void freeMemory(void* memory);

}  // namespace hipx::gpu
