#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

namespace hipx {

// False if the limit came first. The pause grows with the wait, so it adds little to any.
template <class Condition>
bool pollUntil(Condition isOver, std::chrono::nanoseconds limit) {
  const auto start = std::chrono::steady_clock::now();
  while (!isOver()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited >= limit) return false;
    std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 8, std::chrono::milliseconds(1)));
  }
  return true;
}

// Until then, `yieldUntil` only looks once.
inline std::atomic<std::chrono::steady_clock::time_point> coresAreShortUntil{
    std::chrono::steady_clock::time_point()};

// For a wait that is over sooner than a sleep would be, and after which the caller sleeps if need be. Other
// threads get the core meanwhile. If one keeps it, sleeping is quicker, since a thread that wakes goes first.
template <class Condition>
bool yieldUntil(Condition isOver, std::chrono::nanoseconds limit) {
  using Clock = std::chrono::steady_clock;
  constexpr Clock::duration kLostTurn = std::chrono::milliseconds(1),
                            kLongestRest = std::chrono::milliseconds(100);
  for (const auto start = Clock::now(); !isOver();) {
    const auto now = Clock::now();
    if (now - start >= limit || now < coresAreShortUntil.load(std::memory_order_relaxed)) return false;
    std::this_thread::yield();
    // So lost turns take about a tenth of the time at most.
    if (const auto away = Clock::now() - now; away > kLostTurn)
      coresAreShortUntil.store(now + std::min(10 * away, kLongestRest), std::memory_order_relaxed);
  }
  return true;
}

}  // namespace hipx
