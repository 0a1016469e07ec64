// Queues that were made before hipx arrived. They cannot be intercepted, so hipx looks at their packets in
// the GPU's own ring, when the program rings the doorbell.
//
// A GPU may take a packet as soon as its header is valid, doorbell or not. So whenever the program reserves
// places, hipx reserves one more in front of them: a hold. The GPU stops there, as at any place that has not
// been filled yet, until hipx has seen the packets and fills the hold with a packet that does nothing.
//
// No packet can be added behind a dispatch. So one that has a completion signal keeps it, and hipx copies the
// times out of that.
#pragma once

#include "gpu/queues/packets.h"

namespace hipx::gpu {

// Call it before the program changes a queue's write index. From then on that queue's packets are seen.
// `places` is how many the program reserves, or 0 if it changes the index in another way. If this gives a
// queue, reserve one more place, and pass the index of the first to `placeHold`.
Queue* watchIfOlder(const hsa_queue_t* handle, uint64_t places);
void placeHold(Queue& queue, uint64_t index);

// Call it before each store to a signal, as it may be a doorbell.
void beforeStore(hsa_signal_t signal);

// The program is about to use its signal again, or destroy it.
void stopBorrowing(hsa_signal_t programs);

// Has `own` end when the dispatch does. The action must run then.
EndAction timeInPlace(const Submission& submission, hsa_signal_t own);

// The packets that a queue had been given at some moment.
struct EarlierWork {
  const void* queue;
  uint64_t end;
};
// One for each queue, also for those that the program never touches again, as when it hangs.
std::vector<EarlierWork> findEarlierWork();
// If device work is followed, names in a gap the kernels among them that do not end at once.
void reportIfUnfinished(const std::vector<EarlierWork>& earlier);

}  // namespace hipx::gpu
