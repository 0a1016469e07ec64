// Holds other threads' calls back while one thread starts hipx.
#pragma once

namespace hipx::startup {

// Runs `start` on the first thread to come. The others return when it has finished.
void runOnce(void (*start)());

// Marks a stretch of `start` that needs the loader's lock. A waiting thread may hold that lock, if its call
// comes from a constructor, so it gives up after a while and goes on with the hooks that there are.
class NeedsLoaderLock {
 public:
  NeedsLoaderLock();
  ~NeedsLoaderLock();
  NeedsLoaderLock(const NeedsLoaderLock&) = delete;
  NeedsLoaderLock& operator=(const NeedsLoaderLock&) = delete;
};

}  // namespace hipx::startup
