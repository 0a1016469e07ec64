// Calls that never return, because a callback, a hook or a signal handler leaves them by an exception or by
// longjmp. Without this, the thread's later calls would seem to lie within them, or within their hooks.
#pragma once

namespace hipx::hooks {

// Diverts longjmp. Call it once, under the loader's lock.
void watchLongJumps();

// Counts a gap. An outermost call that came by its wrapper's quick path also leaves the thread idle.
void abandonCall(bool isOnQuickPath);

// Notices an exception that passes. A call that returns pays nothing for it.
template <bool IsOnQuickPath>
struct UnwindingWatch {
  __attribute__((always_inline)) ~UnwindingWatch() {
    if (!hasReturned) abandonCall(IsOnQuickPath);
  }
  bool hasReturned = false;
};

}  // namespace hipx::hooks
