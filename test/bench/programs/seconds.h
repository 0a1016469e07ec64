#pragma once

#include <algorithm>
#include <chrono>

// The best of several rounds, of which the first pays for decoding and for page faults.
template <class Work>
double seconds(Work work) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int round = 0; round < 5; round++) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}
