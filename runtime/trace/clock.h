#pragma once

#include <cstdint>

namespace hipx::trace {

// CLOCK_BOOTTIME in nanoseconds, for one thread. Readings that follow each other closely are interpolated by
// the CPU's cycle counter, which costs half as much. No two readings are equal, so calls nest strictly.
class Clock {
 public:
  uint64_t now() {
    const uint64_t cycles = __builtin_ia32_rdtsc() - anchor_.cycles;
    const uint64_t time = cycles < reach_ ? anchor_.time + (cycles * rate_ >> kRateShift) : readAnew();
    return last_ = time > last_ ? time : last_ + 1;
  }

 private:
  struct Reading {
    uint64_t cycles = 0;
    uint64_t time = 0;
  };
  static constexpr int kRateShift = 32;

  uint64_t readAnew();

  Reading anchor_;
  uint64_t reach_ = 0;  // in cycles after the anchor
  uint64_t rate_ = 0;   // nanoseconds for each cycle; 0 until it has been measured
  uint64_t last_ = 0;
  Reading baseline_;  // where the measurement of the rate began
};

}  // namespace hipx::trace
