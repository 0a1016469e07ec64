// Reads and writes any memory that a GPU can reach, at once and without HIP. Not from the queue interceptor.
#pragma once

#include <hipx/abi/device_memory.h>

#include "gpu/calls/allocations.h"
#include "gpu/devices/devices.h"

namespace hipx::gpu {

// Whether the GPU's caches may hold newer data than its memory, or a barrier has just written them back.
enum class Caches : uint8_t { InUse, Flushed };

// Each returns false, with the reason in hipx_error, for a range that is not within one allocation.
bool readDeviceMemory(void* to, uint64_t address, uint64_t size, Caches caches = Caches::InUse);
bool writeDeviceMemory(uint64_t address, const void* from, uint64_t size);

// Copies a byte that nothing uses, so that ROCr has made what its copy kernels need.
void warmUpCopies(const Device& gpu);

inline hipx_allocation toAbi(const Allocation& allocation) {
  return {allocation.address,
          allocation.size,
          allocation.id,
          allocation.device,
          static_cast<hipx_memory_kind>(allocation.kind),
          {}};
}

}  // namespace hipx::gpu
