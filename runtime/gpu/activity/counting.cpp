#include "gpu/activity/counting.h"

#include "common/gaps.h"
#include "common/messages.h"
#include "gpu/activity/gate.h"
#include "gpu/counters/selection.h"
#include "gpu/kernels/kernels.h"
#include "gpu/queues/dispatch_timing.h"

namespace hipx::gpu::counters {
namespace {

void reportFailure(const CounterSet& set) {
  if (!set.hasFailed.exchange(true))
    reportGap(HIPX_GAP_DEVICE_WORK, "kernels go without their counters: %s", hipx_error());
}

void keepValues(const CounterSet& set, const std::vector<Value>& values, ActivityRecord& record) {
  if (values.empty()) reportFailure(set);
  for (size_t i = 0; i < values.size(); i++)
    record.counterValues.push_back({set.names[i].c_str(), values[i].value, values[i].sum, 0});
}

bool isWanted(const CounterSet& set, const Submission& submission) {
  if (set.kernels == nullptr) return true;
  const Kernel* kernel = kernelAt(submission.packet.dispatch.kernel_object);
  return kernel != nullptr && set.kernels->selects(signatureOf(*kernel));
}

// False, with the reason in hipx_error, if the submission is left as it was.
bool countAlone(Submission& submission, CounterSet& set, const std::shared_ptr<ActivityRecord>& record) {
  Profile* profile = set.profileFor(*submission.queue.device);
  std::unique_ptr<Pass> pass = profile != nullptr ? profile->takePass() : nullptr;
  if (pass == nullptr) return false;
  const hsa_signal_t stopped = takeSignal();
  const auto onOverlap = [record] { record->flags |= HIPX_ACTIVITY_COUNTERS_SHARED; };
  auto turn = stopped.handle != 0 ? Gate::of(*submission.queue.device).guard(submission, onOverlap) : nullptr;
  if (turn == nullptr) {
    recycleSignal(stopped);
    return fail("HSA has no signals left") == 0;
  }

  Packet stop = pass->stop;
  stop.barrier.completion_signal = stopped;
  submission.packet.header |= kBarrierBit;
  submission.addBefore({pass->start});
  submission.addAfter({stop});
  if (pass->hasRead) submission.addAfter({pass->read});
  // A plain pointer: if the kernel never ends, the GPU may yet use these buffers.
  timingWatcher().watch(stopped, submission.queue.id, [=, &set, inFlight = pass.release()] {
    recycleSignal(stopped);
    keepValues(set, profile->finish(std::unique_ptr<Pass>(inFlight)), *record);
    Gate::leave(*turn);
  });
  return true;
}

}  // namespace

void count(Submission& submission, const std::shared_ptr<ActivityRecord>& record) {
  CounterSet* set = record != nullptr ? submission.reservation.submitter->counters : nullptr;
  if (set != nullptr && isWanted(*set, submission) && !submission.refuses("kernels get no counters")) {
    if (countAlone(submission, *set, record)) return;
    reportFailure(*set);
  }
  Gate& gate = Gate::of(*submission.queue.device);
  const bool mustWait = submission.inRing == nullptr && (gate.hasCountedKernels() || isAnySetSelected());
  auto turn = mustWait ? gate.guard(submission) : nullptr;
  if (turn == nullptr) return Gate::passUnguarded(submission);
  submission.whenEnded.push_back({[turn = std::move(turn)](const DeviceTimes&) { Gate::leave(*turn); }});
}

}  // namespace hipx::gpu::counters
