#include "gpu/events/pending_launch.h"

#include <hipx/abi/instrument.h>

#include "common/messages.h"
#include "gpu/calls/configured_launch.h"
#include "gpu/calls/streams.h"

namespace hipx::gpu {

PendingLaunch::PendingLaunch(const Operands& operands, const hipx_operation& header,
                             const LaunchedKernel& kernel, const Launch& launch, PackedArguments arguments)
    : operands(operands), kernel(kernel), launch_(launch), arguments_(std::move(arguments)) {
  event.operation = header;
  event.launch = this;
  event.kernel = &kernel.signature;
  event.argument_count = arguments_.count;
  event.allocation_epoch = allocationEpoch();
  showCurrentState();
}

void PendingLaunch::showCurrentState() {
  event.grid = {launch_.grid[0], launch_.grid[1], launch_.grid[2]};
  event.block = {launch_.block[0], launch_.block[1], launch_.block[2]};
  const auto threads = [this](int axis) {
    return launch_.grid[axis] * launch_.block[axis] - launch_.lacking[axis];
  };
  event.threads = {threads(0), threads(1), threads(2)};
  event.dynamic_lds = launch_.dynamicLds;
  editable_ = arguments_.bytes;
  event.arguments = editable_.data();
  event.operation.requests &= ~HIPX_REQUEST_ARGUMENTS;
}

std::string_view PendingLaunch::attachedBytes(hipx_phase phase) const {
  if (phase == HIPX_PHASE_END) return {static_cast<const char*>(event.touched), event.touched_size};
  return {static_cast<const char*>(event.arguments), editable_.size()};
}

void PendingLaunch::applyGeometry(const Launch& changed) {
  if (isConfiguredLaunch(operands)) return reconfigureLaunch({changed, configuredLaunch().arguments});
  for (int axis = 0; axis < 3; axis++) {
    // A partial last block stays partial along an axis that is left alone.
    if (changed.grid[axis] == launch_.grid[axis] && changed.block[axis] == launch_.block[axis]) continue;
    operands.set(Role::BlockX + axis, changed.block[axis]);
    if (operands.has(Role::GridX)) operands.set(Role::GridX + axis, changed.grid[axis]);
    if (operands.has(Role::ThreadsX))
      operands.set(Role::ThreadsX + axis, changed.grid[axis] * changed.block[axis]);
  }
  if (static_cast<uint32_t>(launch_.dynamicLds) != changed.dynamicLds)
    operands.set(Role::Lds, changed.dynamicLds);
}

const char* PendingLaunch::applyChanges() {
  Launch changed = launch_;
  changed.grid = {event.grid.x, event.grid.y, event.grid.z};
  changed.block = {event.block.x, event.block.y, event.block.z};
  changed.dynamicLds = event.dynamic_lds;
  const bool isReshaped = changed.grid != launch_.grid || changed.block != launch_.block ||
                          changed.dynamicLds != static_cast<uint32_t>(launch_.dynamicLds);
  const char* refusal = nullptr;
  if (isReshaped && (event.operation.flags & HIPX_IS_IN_GRAPH) != 0)
    refusal = "a graph's kernel cannot be changed";
  for (int axis = 0; isReshaped && axis < 3; axis++) {
    if (uint64_t{changed.grid[axis]} * changed.block[axis] > UINT32_MAX) {
      refusal = "a grid can have at most 4294967295 threads along an axis";
    }
  }
  if (refusal == nullptr && isReshaped) {
    applyGeometry(changed);
    for (int axis = 0; axis < 3; axis++) {
      if (changed.grid[axis] != launch_.grid[axis] || changed.block[axis] != launch_.block[axis])
        changed.lacking[axis] = 0;
    }
    launch_ = changed;
  }
  if (refusal == nullptr && (event.operation.requests & HIPX_REQUEST_ARGUMENTS) != 0) {
    arguments_.bytes = editable_;
    replaceArguments(kernel.signature, operands, arguments_.bytes);
  }
  if (!wantsSnapshot()) snapshot_ = nullptr;
  showCurrentState();
  return refusal;
}

Snapshot& PendingLaunch::snapshot() {
  if (snapshot_ == nullptr) snapshot_ = std::make_shared<Snapshot>();
  return *snapshot_;
}

void PendingLaunch::takeSnapshotBefore(const char* tooLate) {
  if (waitForStream(launch_.stream, waitLimitOf(event.operation)) == kNotReady)
    return snapshot().abandon(tooLate);
  snapshot().take(Snapshot::kBefore);
}

void PendingLaunch::takeSnapshotAfter(bool wasMade, const char* tooLate) {
  if (!wasMade) snapshot().abandon(kNotLaunched);
  if (event.operation.result == kNotReady) snapshot().abandon(tooLate);
  if (!snapshot().isSettled()) snapshot().take(Snapshot::kAfter);
  event.snapshot_error = snapshot().error();
}

}  // namespace hipx::gpu

int hipx_snapshot_add(void* launch, uint64_t address, uint64_t size) {
  return static_cast<hipx::gpu::PendingLaunch*>(launch)->snapshot().add(address, size);
}

const void* hipx_snapshot_data(void* launch, uint32_t position, uint32_t isAfter) {
  using hipx::gpu::Snapshot;
  const Snapshot& snapshot = static_cast<hipx::gpu::PendingLaunch*>(launch)->snapshot();
  return snapshot.data(position, isAfter != 0 ? Snapshot::kAfter : Snapshot::kBefore);
}

namespace {

using KeptSnapshot = std::shared_ptr<hipx::gpu::Snapshot>;

const hipx::gpu::Snapshot& snapshotIn(void* kept) { return **static_cast<KeptSnapshot*>(kept); }

}  // namespace

void* hipx_snapshot_keep(void* launch) {
  return new KeptSnapshot(static_cast<hipx::gpu::PendingLaunch*>(launch)->snapshot().shared_from_this());
}

int hipx_kept_snapshot_poll(void* kept) {
  if (!snapshotIn(kept).isSettled()) return 0;
  const char* error = snapshotIn(kept).error();
  return error == nullptr ? 1 : hipx::fail("%s", error);
}

const void* hipx_kept_snapshot_data(void* kept, uint32_t position, uint32_t isAfter) {
  using hipx::gpu::Snapshot;
  return snapshotIn(kept).data(position, isAfter != 0 ? Snapshot::kAfter : Snapshot::kBefore);
}

const void* hipx_kept_snapshot_touched(void* kept) { return snapshotIn(kept).touched().data.get(); }

void hipx_kept_snapshot_release(void* kept) { delete static_cast<KeptSnapshot*>(kept); }
