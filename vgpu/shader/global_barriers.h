// The barriers of the global wave sync unit, on which the groups of a cooperative launch meet.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "common/types.h"

namespace vgpu {

class GlobalBarriers {
 public:
  static constexpr u32 kCount = 64;

  // Counts are one less than the number of waves that meet.
  void initialise(u32 barrier, u32 count) {
    const std::lock_guard lock(mutex_);
    barriers_[barrier].awaited = count;
  }

  // Returns the round that the wave waits out. The last wave to arrive sets the count for the next.
  u64 arrive(u32 barrier, u32 nextCount) {
    const std::lock_guard lock(mutex_);
    Barrier& state = barriers_[barrier];
    if (state.awaited == 0) {
      state.awaited = nextCount;
      return state.round++;
    }
    state.awaited--;
    return state.round;
  }

  bool isOver(u32 barrier, u64 round) const { return barriers_[barrier].round != round; }

 private:
  struct Barrier {
    u32 awaited = 0;
    std::atomic<u64> round{0};
  };

  std::mutex mutex_;
  std::array<Barrier, kCount> barriers_;
};

}  // namespace vgpu
