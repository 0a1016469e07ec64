// What hipx does on chipStar's streams for itself. Calls must be hidden meanwhile.
#pragma once

#include <atomic>

#include "gpu/calls/streams.h"

namespace hipx::chipstar {

// chipStar cannot be asked whether a stream is capturing, so hipx follows the calls that start and end that.
void followStreams();

// hipx's own stream on the current device, which waits for no other. Null if it cannot be made.
gpu::Stream ownStream();
void releaseOwnStreams();

// Tells when a stream has come to a point, with no call of HIP's. hipEventQuery would write to stderr until
// then, hipStreamQuery may never say so, and a call that waits holds up every other thread's. So the stream
// is made to copy a word to the host.
class Milestone {
 public:
  Milestone() = default;
  Milestone(const Milestone&) = delete;
  Milestone& operator=(const Milestone&) = delete;
  ~Milestone();

  // Behind the stream's work so far, once. Returns a hipError_t.
  int place(gpu::Stream stream);
  bool isReached() const { return word_ != nullptr && *word_ != 0; }

 private:
  std::atomic<uint32_t>* word_ = nullptr;
};

}  // namespace hipx::chipstar
