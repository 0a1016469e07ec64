// Where hipx's signal has stood in for the program's, the program must still get that work's times.
#pragma once

#include <hsa/hsa.h>

#include <memory>
#include <mutex>

#include "gpu/queues/packets.h"

namespace hipx::gpu {

// A signal of hipx's on one dispatch or copy.
class StandIn {
 public:
  // `gpu` is that of a dispatch, and null for a copy. Check `signal()`, which is {0} if HSA has none left.
  explicit StandIn(const Device* gpu);

  hsa_signal_t signal() const { return signal_; }

  // For work that has ended. Keeps its times and recycles the signal.
  DeviceTimes finish();

  // The same times, in HSA's ticks.
  hsa_amd_profiling_dispatch_time_t ticks();

 private:
  const Device* gpu_;
  std::mutex mutex_;
  hsa_signal_t signal_;
  hsa_amd_profiling_dispatch_time_t ticks_{};
};

// Until the program uses its signal again, or destroys it, HSA's time getters answer for it from the
// stand-in.
void rememberStandIn(hsa_signal_t programs, std::shared_ptr<StandIn> standIn);
void forgetStandIn(hsa_signal_t programs);
bool hasStandInSignals();

// Called once, at start-up.
void answerForStandIns();

}  // namespace hipx::gpu
