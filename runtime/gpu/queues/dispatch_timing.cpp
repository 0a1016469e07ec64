#include "gpu/queues/dispatch_timing.h"

#include "common/exception_barrier.h"
#include "common/futex.h"
#include "common/gaps.h"
#include "common/immortal.h"
#include "gpu/queues/older_queues.h"

namespace hipx::gpu {
namespace {

using namespace std::chrono_literals;

struct TimingWatcher : SignalWatcher {
  TimingWatcher() : SignalWatcher("hipx-timing") {}
};

std::atomic<uint32_t> queuesBeingDestroyed{0};

// False if it cannot be timed, for want of a signal.
bool time(Submission& submission, hsa_signal_t programs) {
  const hsa_signal_t own = takeSignal();
  if (own.handle == 0) {
    reportGap(HIPX_GAP_DEVICE_WORK, "some kernels are not seen: HSA has no signals left");
    return false;
  }
  if (submission.inRing != nullptr) submission.whenEnded.push_back(timeInPlace(submission, own));
  // Only if the program may ask for the times is it worth an allocation.
  auto timing = programs.handle != 0 ? std::make_shared<TimingSignal>(submission.queue.device, own) : nullptr;
  if (timing != nullptr) rememberTimingSignal(programs, timing);

  Queue& queue = submission.queue;
  submission.after.reserve(submission.after.size() + (programs.handle != 0 ? 1 : 0));
  queue.timedDispatches++;
  timingWatcher().watch(own, queue.id,
                        [&queue, gpu = queue.device, own, timing = std::move(timing),
                         actions = std::move(submission.whenEnded)] {
                          const DeviceTimes times =
                              timing != nullptr ? timing->finish() : TimingSignal(gpu, own).finish();
                          for (const auto& action : actions) survives([&] { action.run(times); });
                          if (--queue.timedDispatches == 0 && queuesBeingDestroyed != 0)
                            futexWakeAll(queue.timedDispatches);
                        });
  submission.packet.dispatch.completion_signal = own;  // last, as what comes before may throw
  return true;
}

}  // namespace

SignalWatcher& timingWatcher() { return immortal<TimingWatcher>(); }

void timeAndForward(Submission& submission) {
  // Every kind of packet has its completion signal in the same place.
  hsa_signal_t& signal = submission.packet.dispatch.completion_signal;
  const hsa_signal_t programs = submission.inRing == nullptr ? signal : hsa_signal_t{};
  const bool mustDefer = programs.handle != 0 && !submission.after.empty();
  const bool mustTime = submission.isDispatch() && (mustDefer || !submission.whenEnded.empty());
  const bool isTimed = mustTime && time(submission, programs);
  if (programs.handle == 0 || (!isTimed && !mustDefer)) return;
  if (!isTimed) signal = {};
  submission.after.push_back(makeBarrier({}, programs));
}

void awaitTimedDispatches(Queue& queue) {
  if (queue.timedDispatches == 0) return;
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  queuesBeingDestroyed++;
  timingWatcher().hurry();
  for (uint32_t left = queue.timedDispatches; left != 0 && std::chrono::steady_clock::now() < deadline;) {
    futexWait(queue.timedDispatches, left, 100ms);
    left = queue.timedDispatches;
  }
  queuesBeingDestroyed--;
}

}  // namespace hipx::gpu
