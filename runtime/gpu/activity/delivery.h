// Hands finished records to listeners in batches, on a thread of its own: a listener may take its time.
#pragma once

#include <chrono>

#include "gpu/activity/record.h"
#include "hooks/listeners.h"

namespace hipx::gpu {

extern hooks::Listeners activityListeners;

void deliverActivity(Activity&& record);

// Work that was dropped unfinished, as HSA shut down under it. The next flush counts it as missing.
void noteLostActivity();

// Holds the program up while listeners are far behind, which keeps memory flat. For a second at most.
void awaitRoomForActivity();

// The same as an enter hook on the HSA calls that submit work. A HIP launch, copy or fill has waited already.
int awaitRoomOutsideHipCalls(hipx_call* call, const hipx_site* site);

// Waits until all that was submitted before has been delivered. Gives how many records are missing.
uint64_t flushActivity(std::chrono::nanoseconds limit);

}  // namespace hipx::gpu
