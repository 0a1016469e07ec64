// To time a dispatch or a copy, hipx gives it a completion signal of its own. HSA stores the times in that
// signal, so hipx also answers when the program asks for the times of the signal that was replaced.
#pragma once

#include <hsa/hsa.h>

#include <memory>
#include <mutex>

#include "gpu/devices/completions.h"
#include "gpu/queues/packets.h"

namespace hipx::gpu {

// A signal of hipx's on one dispatch or copy.
class TimingSignal {
 public:
  // `gpu` is that of a dispatch, and null for a copy. Check `signal()`, which is {0} if HSA has none left.
  explicit TimingSignal(const Device* gpu, hsa_signal_t signal = takeSignal()) : gpu_(gpu), signal_(signal) {}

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

// HSA's time queries for `programs` are answered from `timing`, until that signal is used again or destroyed.
void rememberTimingSignal(hsa_signal_t programs, std::shared_ptr<TimingSignal> timing);
void forgetTimingSignal(hsa_signal_t programs);
bool hasTimingSignals();

// For the program, which asks through the exports. Called once, at start-up.
void answerTimeQueries();

// For other profilers, which put their own signals on dispatches and ask through HSA's table.
void takeTimeQuerySlots();

}  // namespace hipx::gpu
