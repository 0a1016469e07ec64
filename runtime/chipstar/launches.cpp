// What launch events need of the platform. hipx cannot hold chipStar's queues, nor see into its graphs.
#include "common/gaps.h"
#include "gpu/calls/graphs.h"
#include "gpu/events/pending_launch.h"

namespace hipx::gpu {

// The launching thread takes both copies, as it does for a cooperative launch on AMD's HIP.
constexpr const char* kTooLate = "a launch on chipStar outlasted the limit on waiting";

bool PendingLaunch::endsSoon() { return false; }

void PendingLaunch::beforeCall() {
  if (wantsSnapshot()) takeSnapshotBefore(kTooLate);
}

void PendingLaunch::afterCall(bool wasMade) {
  if (wantsSnapshot()) takeSnapshotAfter(wasMade, kTooLate);
}

void prepareToInstrument() {}
void Snapshot::prepare() {}
void Snapshot::withdraw() {}

// chipStar's hipGraphGetNodes gives only one node of a graph.
std::shared_ptr<const GraphSteps> stepsOfGraph(const void*) {
  reportGap(HIPX_GAP_OPERATIONS, "on chipStar, hooks do not see the kernels, copies and fills of a graph");
  return std::make_shared<GraphSteps>();
}

void trackGraphs() {}
void trackModules() {}
void trackTransferNodes() {}

}  // namespace hipx::gpu
