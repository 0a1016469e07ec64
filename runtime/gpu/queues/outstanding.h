// Counts device work from its submission until its record has been delivered, so that a flush waits for
// exactly what was submitted before it.
#pragma once

#include <chrono>
#include <cstdint>
#include <utility>

namespace hipx::gpu {

// One piece of outstanding work, for as long as it lives.
class Ticket {
 public:
  Ticket() = default;
  static Ticket issue();
  Ticket(Ticket&& other) noexcept : period_(std::exchange(other.period_, 0)) {}
  Ticket& operator=(Ticket&& other) noexcept {
    std::swap(period_, other.period_);
    return *this;
  }
  ~Ticket();

  explicit operator bool() const { return period_ != 0; }

 private:
  uint64_t period_ = 0;  // between two flushes
};

// Waits for the tickets that exist now. Gives how many of them are left at the limit.
uint64_t awaitOutstanding(std::chrono::nanoseconds limit);

}  // namespace hipx::gpu
