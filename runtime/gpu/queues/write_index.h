// Keeps ROCr from ever finding a batch of packets that wraps round the end of an intercepted queue's ring.
//
// From 7.1, ROCr hands the interceptor all the valid packets below the write index at once. If they wrap, 7.1
// reads past the ring, and 7.2 copies them into a buffer of 256 packets, however many they are. So the index
// that ROCr sees stops at the end of the ring until all before that has been passed on. The program sees the
// whole index, and never waits for this.
#pragma once

#include <hsa/hsa.h>

#include <atomic>

#include "common/guarded.h"

namespace hipx::gpu {

class WriteIndex {
 public:
  // For a new queue, or with null for none.
  void reset(hsa_queue_t* queue);
  bool isInUse() const { return queue_ != nullptr; }

  // Atomically replaces the program's index by `next(index)`, and gives what it was.
  template <class Next>
  uint64_t change(Next next);

  // From the interceptor, once it has passed on the program's packets from `first` up to `end`.
  void notePassedOn(uint64_t first, uint64_t end);

 private:
  struct State {
    uint64_t passedOn = 0;  // exact only in the lap of the ring that it lies in
    uint64_t heldBack = 0;  // by how much the program's index is ahead of ROCr's
  };

  std::atomic<hsa_queue_t*> queue_{nullptr};
  Guarded<State> state_{InChild::Fresh};
};

// Those of the functions that read or change a write index, and of those that ring a doorbell.
void takeWriteIndexSlots();

}  // namespace hipx::gpu
