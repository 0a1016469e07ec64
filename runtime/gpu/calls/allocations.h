// The memory that HIP has handed out, by address.
#pragma once

#include <cstdint>
#include <optional>

namespace hipx::gpu {

// In the order of the ABI's hipx_memory_kind.
enum class MemoryKind : uint8_t { Unknown, Device, Pinned, Managed, Registered, Mapped, Imported, Array };

struct Allocation {
  uint64_t address = 0;  // for an array, its handle
  uint64_t size = 0;
  uint64_t id = 0;  // counts from 1; 0 if hipx did not see it made, as for a __device__ variable
  int32_t device = -1;
  MemoryKind kind = MemoryKind::Unknown;
  uint8_t elementSize = 1;  // of an array
  bool isStreamOrdered = false;

  bool isOnHost() const {
    return kind == MemoryKind::Unknown || kind == MemoryKind::Pinned || kind == MemoryKind::Registered;
  }
};

// Starts following allocations and frees, those of hooks too.
void trackAllocations();

// The live allocation that holds `address`, among those that were followed. Calls neither HIP nor HSA.
std::optional<Allocation> trackedAllocationAt(uint64_t address);

// The same, but asks HIP about other addresses, so HIP's locks must not be held.
std::optional<Allocation> allocationAt(uint64_t address);

std::optional<Allocation> arrayWithHandle(uint64_t handle);

}  // namespace hipx::gpu
