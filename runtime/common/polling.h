#pragma once

#include <algorithm>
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

}  // namespace hipx
