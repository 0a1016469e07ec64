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

  // From the nearest of its bytes.
  uint64_t distanceTo(uint64_t other) const {
    return other < address ? address - other : other - address < size ? 0 : other - address - size + 1;
  }

  bool isOnHost() const {
    return kind == MemoryKind::Unknown || kind == MemoryKind::Pinned || kind == MemoryKind::Registered;
  }
};

// Starts following allocations and frees, those of hooks too.
void trackAllocations();

// The live allocation that holds `address`, among those that were followed. Calls neither HIP nor HSA. Pieces
// that hipMemMap has put side by side in one reservation are one allocation, with the id and the device of
// the first, as soon as they can be accessed.
std::optional<Allocation> trackedAllocationAt(uint64_t address);

// Changes whenever one of those is made or freed, and differs after an exec.
uint64_t allocationEpoch();

// As trackedAllocationAt, or else the nearest.
std::optional<Allocation> trackedAllocationNear(uint64_t address);

// The last allocation that held the address, if it is among the latest to have been freed.
std::optional<Allocation> lastFreedAt(uint64_t address);

// As trackedAllocationAt, but as one call has made it, so only one piece of mapped memory.
std::optional<Allocation> allocationAsMade(uint64_t address);

// As trackedAllocationAt, but asks HIP about other addresses, so HIP's locks must not be held.
std::optional<Allocation> allocationAt(uint64_t address);

std::optional<Allocation> arrayWithHandle(uint64_t handle);

// Keeps the piece of mapped memory at an address from being unmapped while it lives, since a copy that
// touched unmapped memory would end the program.
class PieceInUse {
 public:
  PieceInUse(uint64_t address, bool isWrite);
  ~PieceInUse();
  PieceInUse(const PieceInUse&) = delete;
  PieceInUse& operator=(const PieceInUse&) = delete;

  uint64_t start = 0;
  uint64_t end = 0;     // 0 if it is gone, or if hipMemSetAccess has allowed nobody that access
  int32_t device = -1;  // one that has the access, or -1 for the host
};

}  // namespace hipx::gpu
