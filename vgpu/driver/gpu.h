// One virtual GPU.
#pragma once

#include <mutex>

#include "common/clock.h"
#include "counters/counter_bank.h"
#include "driver/backing_file.h"
#include "driver/events.h"
#include "driver/page_table.h"
#include "driver/topology.h"
#include "shader/shader_core.h"

namespace vgpu {

// The handler that kernels enter on a trap.
class TrapSetting {
 public:
  // The runtime is starting, so the next handler is its own.
  void reset() {
    std::lock_guard lock(mutex_);
    handler_ = {};
  }

  void set(u64 entry, u64 memory) {
    std::lock_guard lock(mutex_);
    const u64 runtimeEntry = handler_.runtimeEntry != 0 ? handler_.runtimeEntry : entry;
    handler_ = {entry, memory, entry == runtimeEntry, runtimeEntry};
  }

  TrapHandler current() const {
    std::lock_guard lock(mutex_);
    return handler_;
  }

 private:
  mutable std::mutex mutex_;
  TrapHandler handler_;
};

struct Gpu {
  static constexpr u64 kDoorbellPageBytes = 8192;
  // ROCm 5.2 takes all the low 32 bits of a doorbell's offset for its place in the page.
  static constexpr u64 kDoorbellPageAlignment = u64{1} << 32;

  Gpu(u32 index, BackingFile& file, Events& events)
      : id(kFirstGpuId + index),
        clock(index),
        doorbellPage(file.allocate(kDoorbellPageBytes, kDoorbellPageAlignment)),
        events(events),
        shader(memory, clock, [&events](u32 eventId) { events.raiseFromKernel(eventId); }) {}

  const u32 id;
  const GpuClock clock;
  const BackingFile::Range doorbellPage;
  Events& events;
  PageTable memory;
  ShaderCore shader;
  TrapSetting trap;
  CounterBank counters;  // guarded by the scheduler
  std::atomic<u64> vramInUse{0};
  std::atomic<bool> isLockedForProfiling{false};
};

}  // namespace vgpu
