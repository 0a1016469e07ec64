// The CPUs and GPUs that HSA offers.
#pragma once

#include <hipx/detail/hsa.h>

#include <atomic>
#include <deque>
#include <string>

namespace hipx::gpu {

constexpr int32_t kNoOrdinal = -1;

// Never freed, so a pointer to one stays good after a shutdown, though its agent does not.
struct Device {
  hsa_agent_t agent{};
  bool isGpu = false;
  uint32_t node = 0;         // in the driver's topology, where CPUs are numbered too
  std::string architecture;  // "gfx90a"
  // What HIP calls it, once learnHipOrdinals has run. HIP_VISIBLE_DEVICES hides and reorders them.
  mutable std::atomic<int32_t> hipOrdinal{kNoOrdinal};
};

// By bootTime().
struct DeviceTimes {
  uint64_t start = 0;
  uint64_t end = 0;
};

// Empty while HSA is not running.
const std::deque<Device>& devices();

const Device* deviceOf(hsa_agent_t agent);
const Device* deviceWithOrdinal(int32_t hipOrdinal);
const Device* firstCpu();

// Asks HIP, once. It starts HIP, and must be called only where HIP may be: never under its locks.
void learnHipOrdinals();

}  // namespace hipx::gpu
