// One launch of one kernel, as one listener sees it: what a hipx_launch_event's `launch` points to.
#pragma once

#include "gpu/calls/kernel_arguments.h"
#include "gpu/events/operation_listener.h"
#include "gpu/events/snapshots.h"

namespace hipx::gpu {

struct Substitute;

class PendingLaunch : public PendingOperation {
 public:
  PendingLaunch(const Operands& operands, const hipx_operation& header, const LaunchedKernel& kernel,
                const Launch& launch, PackedArguments arguments);

  ~PendingLaunch() override { hipx_remove(submitters_); }

  hipx_operation& header() override { return event.operation; }
  uint32_t requestsInGraph() const override {
    return HIPX_REQUEST_SNAPSHOT | HIPX_REQUEST_TOUCHED | HIPX_REQUEST_REPLACE;
  }
  std::chrono::nanoseconds delay() const override {
    return snapshot_ ? snapshot_->timeCopying() : std::chrono::nanoseconds();
  }
  std::string_view attachedBytes(hipx_phase phase) const override;
  const char* applyChanges() override;
  // The platform supplies these three.
  bool endsSoon() override;
  void beforeCall() override;
  void afterCall(bool wasMade) override;

  Snapshot& snapshot();

  const Operands operands;
  const LaunchedKernel& kernel;
  hipx_launch_event event{};
  uint32_t identicalBefore = 0;  // as in GraphStep
  std::shared_ptr<const Substitute> substitute;

 private:
  static constexpr const char* kNotLaunched = "the kernel was not launched";

  // For a launch whose queue cannot be held: the calling thread waits for the stream, and copies.
  bool callerTakesSnapshot();
  void takeSnapshotBefore(const char* tooLate);
  void takeSnapshotAfter(bool wasMade, const char* tooLate);

  bool callerAwaitsSnapshot() const;
  AwaitedDispatch awaitedDispatch() const;
  void awaitReplacement();
  void showCurrentState();
  void applyGeometry(const Launch& changed);
  bool wantsSnapshot() const { return (event.operation.requests & HIPX_REQUEST_SNAPSHOT) != 0; }

  // What the call holds now. The listener changes the event and `editable_`.
  Launch launch_;
  PackedArguments arguments_;
  std::string editable_;
  std::shared_ptr<Snapshot> snapshot_;
  hipx_handle submitters_ = 0;  // while a replacement waits for its dispatch
};

// Supplied by the platform: a tool is going to instrument kernels.
void prepareToInstrument();

}  // namespace hipx::gpu
