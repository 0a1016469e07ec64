// Copies that go to a DMA engine, and not through a queue of the program's.
#pragma once

#include <optional>

#include "gpu/activity/record.h"
#include "gpu/queues/timing_signal.h"

namespace hipx::gpu {

struct CopyEnds {
  const void* destination;
  const void* source;
  uint64_t bytes;
};

// A signal of hipx's in place of the program's, on the copies that would decrement that.
class TimedCopy {
 public:
  // Empty if the copies keep the program's signal, as no record of them is wanted or none can be made.
  static std::optional<TimedCopy> prepare(hsa_signal_t programs, int copies, bool isHidden);

  hsa_signal_t signal() const { return timing_->signal(); }
  hsa_signal_t programsSignal() const { return programs_; }

  // For each copy that HSA has accepted. Within a HIP copy it is one piece of that. In a graph, or in a plain
  // HSA program, it has a record of its own, under the name and id of the HSA call.
  void addRecord(const std::optional<CopyEnds>& ends, const char* function, uint64_t callId);

  // A copy has no barrier that could pass the end on to the program's signal, so the host does that.
  void follow();

 private:
  std::shared_ptr<Submitter> submitter_;
  std::shared_ptr<TimingSignal> timing_;
  std::vector<std::shared_ptr<ActivityRecord>> records_;
  hsa_signal_t programs_{};
  int copies_ = 0;
};

// Called once. The hooks do nothing while activity has no listener.
void timeEngineCopies();

}  // namespace hipx::gpu
