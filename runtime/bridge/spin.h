#pragma once

#include <chrono>

namespace hipx::bridge {

// Where cores are short, each side polls for only about as long as going to sleep would take.
constexpr std::chrono::microseconds kCrowdedPoll{2};

// For a microsecond or so, without reading the clock.
template <class Predicate>
bool pollBriefly(Predicate isDone) {
  constexpr int kPolls = 64;
  for (int poll = 0; poll < kPolls; poll++) {
    if (isDone()) return true;
    __builtin_ia32_pause();
  }
  return false;
}

// Polls `isDone` for about `limit`. A quick answer never reads the clock.
template <class Predicate>
bool spinUntil(Predicate isDone, std::chrono::nanoseconds limit) {
  for (std::chrono::steady_clock::time_point deadline{}; !pollBriefly(isDone);) {
    const auto now = std::chrono::steady_clock::now();
    if (deadline == decltype(deadline){}) deadline = now + limit;
    if (now >= deadline) return false;
  }
  return true;
}

}  // namespace hipx::bridge
