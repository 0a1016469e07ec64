#pragma once

#include <cstdint>
#include <ctime>

namespace hipx {

// CLOCK_BOOTTIME in nanoseconds, which is the clock of HSA's timestamps.
inline uint64_t bootTime() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

}  // namespace hipx
