// Counts device work from its submission until its record has been delivered, so that a flush waits for
// exactly what was submitted before it.
#pragma once

#include <chrono>
#include <cstdint>
#include <utility>

namespace hipx::gpu {

// One piece of outstanding work, for as long as it lives.
class OutstandingWork {
 public:
  OutstandingWork() = default;
  static OutstandingWork begin();
  // As the process ends suddenly: waits for the records of work that has just ended, until none has come for
  // `patience`. Gives how many pieces are left. It takes no lock, so a signal handler may call it.
  static uint64_t awaitWhatHasEnded(std::chrono::milliseconds patience = std::chrono::milliseconds(250));

  OutstandingWork(OutstandingWork&& other) noexcept : period_(std::exchange(other.period_, 0)) {}
  OutstandingWork& operator=(OutstandingWork&& other) noexcept {
    std::swap(period_, other.period_);
    return *this;
  }
  ~OutstandingWork();

  explicit operator bool() const { return period_ != 0; }

 private:
  uint64_t period_ = 0;  // between two flushes
};

// Stands for all the work that has been submitted so far.
uint64_t endPeriod();

// Waits for that work. Gives how much of it is left at the limit.
uint64_t awaitOutstanding(uint64_t last, std::chrono::nanoseconds limit);

}  // namespace hipx::gpu
