// Hands finished records to listeners in batches, on a thread of its own: a listener may take its time.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "gpu/activity/record.h"
#include "hooks/listeners.h"

namespace hipx::gpu {

extern hooks::Listeners activityListeners;
// These get the hipx_activity of each kernel before the GPU has it, so without its times.
extern hooks::Listeners submissionListeners;
// These get a Fault, after which the runtime usually aborts.
extern hooks::Listeners faultListeners;

// A GPU has touched memory that it must not.
struct Fault {
  uint64_t address;
  int32_t device;
  uint32_t reasons;  // HSA's mask
  std::optional<Allocation> nearest;
  bool wasFreed;
};

hipx_handle addActivityListener(const hipx_listener& listener);

// Gives a batch to a tool's C++ code. It goes in parts, which stay small while the tool is slow, so that the
// end of the process can tell a slow tool from one that hangs.
void deliverToTool(const hipx_activity_batch& batch, const std::function<void(hipx_activity_batch&)>& hook);

void deliverActivity(Activity&& record);

// Work that was dropped unfinished, as HSA shut down under it. The next flush counts it as missing.
void noteLostActivity();

// Holds the program up while listeners are far behind, which keeps memory flat. For a second at most.
void awaitRoomForActivity();

// The same for an HSA call that submits work. A HIP launch, copy or fill has waited already.
void awaitRoomOutsideHipCalls(bool isHidden);

// Supplied by the platform: someone is waiting for the records of work that may have ended.
void hurryTiming();

// As the process ends or HSA shuts down: waits a while for the GPU, and for listeners as long as they take.
void flushBeforeEnd();

}  // namespace hipx::gpu
