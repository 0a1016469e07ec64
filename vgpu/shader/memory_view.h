// One thread's cache of the GPU's page table.
#pragma once

#include <array>

#include "common/gpu_memory.h"

namespace vgpu {

inline bool contains(const Mapping& mapping, u64 address, u64 size) {
  const u64 offset = address - mapping.address;
  return offset < mapping.size && size <= mapping.size - offset;
}

// Everything here throws MemoryFault as GpuMemory does.
class MemoryView {
 public:
  explicit MemoryView(const GpuMemory& memory) : memory_(memory), generation_(memory.generation()) {}

  // For reading or writing. The reference lasts until the next call.
  const Mapping& find(u64 address, Access access) {
    for (const Mapping& mapping : recent_) {
      if (address - mapping.address < mapping.size && (access == Access::Read || mapping.writable))
        return mapping;
    }
    return fetch(address, access);
  }

  // Null if the range goes on past the mapping in which it starts.
  u8* translate(u64 address, u64 size, Access access) {
    const Mapping& mapping = find(address, access);
    return contains(mapping, address, size) ? mapping.host + (address - mapping.address) : nullptr;
  }

  // These may cross from one mapping into the next.
  void read(u64 address, void* to, u64 size);
  void write(u64 address, const void* from, u64 size);

  void forgetUnmapped();

 private:
  const Mapping& fetch(u64 address, Access access);

  const GpuMemory& memory_;
  u64 generation_;
  std::array<Mapping, 8> recent_{};
  u32 nextVictim_ = 0;
};

}  // namespace vgpu
