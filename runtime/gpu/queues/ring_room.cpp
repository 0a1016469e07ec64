#include "gpu/queues/ring_room.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "gpu/devices/completions.h"

namespace hipx::gpu {
namespace {

uint64_t intervalFor(uint32_t ringSize) { return std::max<uint64_t>(8, ringSize / 64); }

}  // namespace

bool RingRoom::tryToPass(uint64_t count, uint32_t ringSize) {
  if (written_ + count - lastBarrier_ >= intervalFor(ringSize)) return false;
  written_ += count;
  return true;
}

Packet RingRoom::waitForRoom(uint64_t count, uint32_t ringSize) {
  if (signal_.handle == 0) signal_ = takeSignal();
  lastBarrier_ = written_ += count + 1;
  // One interval is for the packets that pass before the next look, and one as the read index may lag.
  const auto isFull = [&] { return written_ - consumed_ + 2 * intervalFor(ringSize) >= ringSize; };
  while (signal_.handle != 0 && !barriers_.empty() && isFull()) {
    if (loadSignal(signal_) > -barriersPassed_) {
      usleep(20);
      continue;
    }
    barriersPassed_++;
    consumed_ = barriers_.front();
    barriers_.pop_front();
  }
  if (signal_.handle != 0) barriers_.push_back(written_);
  Packet barrier = makeBarrier({}, signal_);
  barrier.header &= ~kBarrierBit;
  return barrier;
}

hsa_signal_t RingRoom::reset() { return std::exchange(*this, {}).signal_; }

}  // namespace hipx::gpu
