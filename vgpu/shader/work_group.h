// A work-group's waves, LDS and scratch. One object serves many groups in turn.
#pragma once

#include <memory>
#include <vector>

#include "shader/checks/path_checker.h"
#include "shader/wave.h"

namespace vgpu {

// Zeroed memory whose pages cost nothing until they are used.
class LazyMemory {
 public:
  LazyMemory() = default;
  LazyMemory(const LazyMemory&) = delete;
  LazyMemory& operator=(const LazyMemory&) = delete;
  ~LazyMemory();

  // Growing loses the contents.
  u8* reserve(size_t size);

 private:
  u8* data_ = nullptr;
  size_t size_ = 0;
};

class WorkGroup {
 public:
  // Sets the waves up as the hardware would. `index` counts the groups of the grid, x fastest.
  void start(ThreadContext& context, u64 index);

  // Runs until the group has ended, which it returns, or has had its share of time.
  bool takeTurn(CountsByUnit& counts);

  u32 engine() const { return engine_; }
  u32 waveCount() const { return waveCount_; }

 private:
  LazyMemory memory_;
  Wave* waves_ = nullptr;
  u32 waveCount_ = 0;
  u32 engine_ = 0;
  std::array<Checkpoint, kMaxGroupSize / kHalfOfLanes> spareCheckpoints_;  // one for each wave
};

}  // namespace vgpu
