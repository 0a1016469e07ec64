// One GPU's view of memory, and what happens when an access is refused.
#pragma once

#include <optional>
#include <string>

#include "common/types.h"

namespace vgpu {

// Flat addresses inside these 4 GiB windows mean LDS and per-lane scratch.
constexpr u64 kLdsAperture = u64{1} << 48;
constexpr u64 kScratchAperture = u64{2} << 48;

enum class Access { Read, Write, Execute };

struct MemoryFault {
  u64 address;
  Access access;
  bool mapped;                   // if so, the mapping forbids this kind of access
  std::optional<u32> lane = {};  // of a vector instruction
  std::string origin = {};       // the thread, the instruction and the kernel, if a kernel caused it
};

struct Mapping {
  u64 address = 0;
  u64 size = 0;
  u8* host = nullptr;
  bool writable = false;
  bool executable = false;
  bool uncached = false;
};

class GpuMemory {
 public:
  virtual ~GpuMemory() = default;

  // The mapping that holds `address`. Throws MemoryFault if there is none, or if it forbids `access`.
  virtual Mapping find(u64 address, Access access) const = 0;

  // Changes whenever something is unmapped, which outdates the mappings that a caller has kept.
  virtual u64 generation() const = 0;
};

}  // namespace vgpu
