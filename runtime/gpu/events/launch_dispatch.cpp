// What a launch's listener has asked to be done at its dispatch packet: a replacement, or a snapshot.
#include <hipx/abi/instrument.h>

#include "gpu/code/substitutes.h"
#include "gpu/events/pending_launch.h"
#include "gpu/queues/submitter.h"

namespace hipx::gpu {

constexpr const char* kCooperativeTooLate = "a cooperative launch outlasted the limit on waiting";

void prepareToInstrument() {
  [[maybe_unused]] static const hipx_handle forProbes = trackSubmitters();
  noteUninstrumentedDispatches();
}

AwaitedDispatch PendingLaunch::awaitedDispatch() const {
  const bool isOnlyOne = !operands.has(Role::Graph) && operands.count() == 1;
  return {&kernel, event.operation.call_id, isOnlyOne, arguments_.bytes, identicalBefore};
}

void PendingLaunch::awaitReplacement() {
  if ((event.operation.requests & HIPX_REQUEST_REPLACE) == 0 || substitute == nullptr) return;
  // An earlier launch with the same arguments would be taken for this one.
  if (!callsSubmitTheirOwnWork()) waitForStream(static_cast<Stream>(event.operation.stream));
  submitters_ = trackSubmitters();
  substituteOnce(awaitedDispatch(), substitute);
}

// All streams share one queue for cooperative kernels, so the calling thread waits instead of holding that.
// But what a kernel touches must be read before the queue's next one starts.
bool PendingLaunch::callerTakesSnapshot() {
  return operands.traits().isCooperative && !snapshot().wantsTouched();
}

// Its snapshot is taken once the kernel has ended, and then no event of HIP's is needed to tell that.
bool PendingLaunch::callerAwaitsSnapshot() const {
  const hipx_operation& header = event.operation;
  return snapshot_ != nullptr && snapshot_->wantsTouched() && (header.requests & HIPX_REQUEST_AFTER) == 0 &&
         (header.flags & HIPX_IS_IN_GRAPH) == 0;
}

bool PendingLaunch::endsSoon() {
  constexpr std::chrono::nanoseconds kLongestWait = std::chrono::milliseconds(10);
  return callerAwaitsSnapshot() &&
         snapshot_->helpToTake(std::min(waitLimitOf(event.operation).value_or(kLongestWait), kLongestWait));
}

void PendingLaunch::beforeCall() {
  awaitReplacement();
  if (!wantsSnapshot()) return;
  if ((event.operation.requests & HIPX_REQUEST_TOUCHED) != 0) snapshot().askForTouched();
  if (callerTakesSnapshot()) return takeSnapshotBefore(kCooperativeTooLate);
  snapshot().await(awaitedDispatch(), callerAwaitsSnapshot());
}

void PendingLaunch::afterCall(bool wasMade) {
  if (!wasMade && submitters_ != 0) withdrawSubstitutesOf(event.operation.call_id);
  if (!wantsSnapshot()) return;
  if (callerTakesSnapshot()) return takeSnapshotAfter(wasMade, kCooperativeTooLate);
  if (!wasMade) {
    snapshot().abandon(kNotLaunched);
  } else if (event.operation.result != kNotReady) {
    snapshot().abandon("the kernel did not pass through a queue that hipx can hold");
  }
  event.snapshot_error = snapshot().error();
  event.touched = snapshot().touched().data.get();
  event.touched_size = snapshot().touched().size;
}

}  // namespace hipx::gpu

int hipx_launch_replace(void* launch, const uint8_t* code, size_t size, const char* name) {
  using namespace hipx::gpu;
  auto& pending = *static_cast<PendingLaunch*>(launch);
  auto substitute = prepareSubstitute(pending.kernel.kernel, bytesAt(code, size), name);
  if (substitute == nullptr) return -1;
  pending.substitute = std::move(substitute);
  return 0;
}

void hipx_launch_skip_instrumentation(void* launch) {
  auto& pending = *static_cast<hipx::gpu::PendingLaunch*>(launch);
  if (pending.substitute == nullptr) pending.substitute = hipx::gpu::uninstrumented(pending.kernel.kernel);
}
