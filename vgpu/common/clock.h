// The GPU's clock, which has neither the rate nor the origin of the host's.
#pragma once

#include <ctime>

#include "common/types.h"

namespace vgpu {

constexpr u64 kHostClockHz = 1'000'000'000;
constexpr u64 kGpuClockHz = 25'000'000;
constexpr u64 kEngineClockMhz = 1700;
constexpr u64 kEngineCyclesPerTick = kEngineClockMhz * 1'000'000 / kGpuClockHz;

inline u64 hostNanoseconds() {
  timespec time;
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * kHostClockHz + time.tv_nsec;
}

class GpuClock {
 public:
  struct Reading {
    u64 ticks;
    u64 hostNanoseconds;  // when that tick began
  };

  explicit GpuClock(u32 gpuIndex) : origin_((gpuIndex + 1) * kOriginSpacing) {}

  Reading read() const {
    u64 elapsed = hostNanoseconds() / kNanosecondsPerTick;
    return {origin_ + elapsed, elapsed * kNanosecondsPerTick};
  }
  u64 ticks() const { return read().ticks; }

 private:
  static constexpr u64 kNanosecondsPerTick = kHostClockHz / kGpuClockHz;
  static constexpr u64 kOriginSpacing = 24 * 3600 * kGpuClockHz;

  u64 origin_;
};

}  // namespace vgpu
