// Finds the dispatch packet of one launch, for what must happen to that launch alone.
#pragma once

#include "gpu/calls/launched_kernels.h"

namespace hipx::gpu {

struct Submission;

// What tells a launch's dispatch packet from all others.
struct AwaitedDispatch {
  const LaunchedKernel* kernel = nullptr;
  uint64_t callId = 0;
  bool isOnlyOneOfCall = false;
  std::string arguments;
  uint32_t identicalBefore = 0;
};

// A dispatch in the interceptor.
class SeenDispatch {
 public:
  SeenDispatch(const Submission& submission, const Kernel& kernel)
      : submission_(submission), kernel_(kernel) {}

  // Whether it is that one. An identical launch that comes before it is counted off in `awaited`.
  bool claims(AwaitedDispatch& awaited);

 private:
  bool hasArgumentsOf(const AwaitedDispatch& awaited);

  const Submission& submission_;
  const Kernel& kernel_;
  std::string arguments_;  // read at most once
};

}  // namespace hipx::gpu
