// The one AQL interceptor, and the stages that each packet passes through.
//
// A handler runs under the queue's lock, on whichever thread rang the doorbell, with calls hidden. It must
// not call HIP, wait for Node, or wait for this queue.
#pragma once

#include <hsa/hsa.h>

#include <functional>
#include <vector>

#include "gpu/queues/queues.h"

namespace hipx::gpu {

// Runs on a thread of hipx's when a dispatch has ended, and must not wait for anything.
struct EndAction {
  std::function<void(const DeviceTimes&)> run;
  std::shared_ptr<void> subject = nullptr;  // lives as long; captured by `run`, it would cost an allocation
};

// One packet of the program's, on its way to the GPU.
struct Submission {
  Queue& queue;
  Packet packet;
  Reservation reservation;  // its submitter is null unless submitters are tracked

  // A later stage's packets go nearer to the program's. The program's own completion signal fires only after
  // all of them, and still gives the times of its dispatch.
  void addBefore(std::initializer_list<Packet> packets) { before.insert(before.end(), packets); }
  void addAfter(std::initializer_list<Packet> packets) { after.insert(after.begin(), packets); }

  bool isDispatch() const { return packet.isDispatch(); }
  bool isHidden() const { return reservation.submitter != nullptr && reservation.submitter->isHidden; }
  uint64_t callId() const { return reservation.submitter != nullptr ? reservation.submitter->callId : 0; }

  std::vector<Packet> before;
  std::vector<Packet> after;
  std::vector<EndAction> whenEnded;
  bool isInstrumented = false;
  bool isReplaced = false;  // so its parameters need not be those that HIP knows

  // In a queue from before hipx arrived, where no packet can be added.
  Packet* inRing = nullptr;
  bool isHeld = true;  // the GPU cannot have read it yet, so it may be changed
  // Whether that keeps a stage from its work, which is then a gap: "`what` in a queue from before...".
  bool refuses(const char* what) const;
};

// In the order in which they see a packet.
enum class PacketStage { Tool, Replace, Snapshot, Activity };

// A stage has one handler; null takes it away.
void setPacketHandler(PacketStage stage, void (*handler)(Submission&));

// Takes one packet through the stages.
void process(Submission& submission);

// The interceptor passes on no more than this in one piece.
constexpr size_t kMostPacketsAtOnce = 256;

using PacketWriter = void (*)(const void* packets, uint64_t count);
void interceptPackets(const void* packets, uint64_t count, uint64_t firstIndex, void* queue,
                      PacketWriter write);

// Runs before the interceptors of other tools, which may add packets but pass the old index on. It gives them
// one packet at a time, so that interceptPackets knows which call made whatever comes out.
void interceptBeforeOtherTools(const void* packets, uint64_t count, uint64_t firstIndex, void* queue,
                               PacketWriter write);

}  // namespace hipx::gpu
