// HIP's last error, read and written where HIP keeps it.
//
// HIP has no function that sets it, and on most releases any successful call clears it. With the variable
// itself at hand, a hook's own calls can be undone, and an injected error lasts just as long as a real one.
#pragma once

#include "generated/release.h"
#include "hooks/thread_state.h"

namespace hipx::hooks {

constexpr int16_t kAbsent = -1;

// Positions, in words, within HIP's block of thread-local storage.
struct alignas(8) LastErrorLocation {
  int16_t transient = kAbsent;  // the result of the latest call
  int16_t twin = kAbsent;       // HIP 6.4 keeps that twice
  int16_t sticky = kAbsent;     // the latest failure, on releases that keep one
};

struct ThreadStorage {
  int* words = nullptr;
  size_t count = 0;
};

// Supplied by the platform. The second also gives what hipRuntimeGetVersion says, if that names a release.
bool canLookForLastError();
LastErrorLocation findLastError(const ThreadStorage& storage, int& runtimeVersion);

// Points the thread's state at HIP's variables. False while HIP has not started, as looking would start it.
bool locateLastError(ThreadState& thread);

void clearLastError(ThreadState& thread);

// A HIP that was loaded anew keeps its variables elsewhere.
void forgetLastErrorLocation();

// From HIP 7 an error outlasts later calls, so a hook that hides a failure must bring back the one before.
__attribute__((always_inline)) inline void noteStickyError(const ThreadState& thread, hipx_call* call) {
  if constexpr (release::kHipMajor >= 7) {
    call->reserved[kStickyErrorBeforeCall] = static_cast<uint32_t>(*thread.stickyError);
  }
}

}  // namespace hipx::hooks
