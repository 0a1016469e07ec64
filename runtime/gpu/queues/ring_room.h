// Keeps ROCr from ever finding the hardware's ring full.
//
// When it does, it lets packets pile up in the intercepted queue. ROCr 5 then aborts or submits them out of
// order, and 7.2 corrupts the heap. So the interceptor waits for room, as the program would have on a plain
// queue. The hardware's read index is hidden; an empty barrier now and then shows how far it has come.
#pragma once

#include <hsa/hsa.h>

#include <deque>

#include "gpu/devices/packet.h"

namespace hipx::gpu {

class RingRoom {
 public:
  // Whether `count` more packets can simply be written, in which case they are accounted for.
  bool tryToPass(uint64_t count, uint32_t ringSize);

  // Otherwise: gives a barrier to write after them, once there is room for all.
  Packet waitForRoom(uint64_t count, uint32_t ringSize);

  // Gives its signal, to be recycled once the queue is gone.
  hsa_signal_t reset();

 private:
  hsa_signal_t signal_{};  // each barrier decrements it
  uint64_t written_ = 0;
  uint64_t consumed_ = 0;
  uint64_t lastBarrier_ = 0;
  int64_t barriersPassed_ = 0;
  std::deque<uint64_t> barriers_;  // the positions of those that have not been passed
};

}  // namespace hipx::gpu
