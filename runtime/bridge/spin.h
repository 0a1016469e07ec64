#pragma once

#include <chrono>

namespace hipx::bridge {

// Polls `isDone` for about `limit`. A quick answer never reads the clock.
template <class Predicate>
bool spinUntil(Predicate isDone, std::chrono::nanoseconds limit) {
  constexpr int kPollsPerClockReading = 64;
  for (std::chrono::steady_clock::time_point deadline{};;) {
    for (int poll = 0; poll < kPollsPerClockReading; poll++) {
      if (isDone()) return true;
      __builtin_ia32_pause();
    }
    const auto now = std::chrono::steady_clock::now();
    if (deadline == decltype(deadline){}) deadline = now + limit;
    if (now >= deadline) return false;
  }
}

}  // namespace hipx::bridge
