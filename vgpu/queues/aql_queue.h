// The command processor of one compute queue.
//
// Packets start in order. One without the barrier bit does not wait for the kernels before it.
#pragma once

#include <hsa/amd_hsa_queue.h>

#include <deque>

#include "counters/pm4_engine.h"
#include "queues/queue.h"

namespace vgpu {

class AqlQueue final : public Queue {
 public:
  AqlQueue(Gpu& gpu, const kfd::CreateQueue& description, u64* doorbell, bool errorsGoToSaveArea);

  bool advance(std::vector<Job>& jobs) override;
  void abandonJobs() override;

 private:
  union Packet;

  u64 packetAddress(u64 index) const;
  u64 nextIndex() const { return readIndex_ + started_.size(); }
  void noticeNewPackets();

  bool tryStart(u64 index, std::vector<Job>& jobs);
  bool tryVendorPacket(const Packet& packet);
  bool dependenciesMet(const Packet& packet) const;
  Job kernelJob(const Packet& packet, u64 index);
  void complete(u64 index, u64 startTicks);

  i64 signalValue(hsa_signal_t signal) const;
  void interrupt(u32 errorCode) override;

  const u64 queueAddress_;         // of the runtime's amd_queue_t
  const bool errorsGoToSaveArea_;  // or else, as for ROCm 5.2, to the queue's own signal
  Pm4Engine pm4_;
  u64 readIndex_ = 0;
  u64 noticedIndex_ = 0;
  std::deque<bool> started_;  // from readIndex_ on: whether each has also completed
  u32 runningKernels_ = 0;
};

}  // namespace vgpu
