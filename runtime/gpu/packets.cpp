#include "gpu/packets.h"

#include <algorithm>

#include "gpu/dispatch_timing.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using Handler = void (*)(Submission&);

std::atomic<Handler> handlers[static_cast<size_t>(PacketStage::Activity) + 1];

bool isWanted(const Queue& queue) {
  const auto isSet = [](const std::atomic<Handler>& handler) {
    return handler.load(std::memory_order_relaxed);
  };
  return std::any_of(std::begin(handlers), std::end(handlers), isSet) || hasStandInSignals() ||
         queue.hasReservations.load(std::memory_order_relaxed);
}

void process(Submission& submission, std::vector<Packet>& out) {
  forgetStandIn(submission.packet.dispatch.completion_signal);
  for (const auto& slot : handlers) {
    if (const Handler handler = slot.load(std::memory_order_acquire)) handler(submission);
  }
  timeAndForward(submission);
  out.insert(out.end(), submission.before.begin(), submission.before.end());
  out.push_back(submission.packet);
  out.insert(out.end(), submission.after.begin(), submission.after.end());
}

std::vector<Packet> processAll(Queue& queue, const Packet* packets, uint64_t count, uint64_t firstIndex) {
  const hooks::HiddenCalls hidden;
  std::vector<Packet> out;
  out.reserve(2 * count);
  for (uint64_t i = 0; i < count; i++) {
    Submission submission{queue, packets[i], queue.claim(firstIndex + i), {}, {}, {}};
    process(submission, out);
  }
  return out;
}

}  // namespace

Packet makeBarrier(hsa_signal_t waitFor, hsa_signal_t done, hsa_fence_scope_t scope) {
  Packet packet;
  packet.barrier = {};
  packet.header = HSA_PACKET_TYPE_BARRIER_AND | kBarrierBit |
                  scope << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                  scope << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  packet.barrier.dep_signal[0] = waitFor;
  packet.barrier.completion_signal = done;
  return packet;
}

void setPacketHandler(PacketStage stage, Handler handler) {
  handlers[static_cast<size_t>(stage)].store(handler, std::memory_order_release);
  if (handler != nullptr) requireQueues();
}

void interceptPackets(const void* packets, uint64_t count, uint64_t firstIndex, void* data,
                      PacketWriter write) {
  auto& queue = *static_cast<Queue*>(data);
  const auto* first = static_cast<const Packet*>(packets);
  const uint32_t ringSize = queue.handle.load(std::memory_order_relaxed)->size;
  std::vector<Packet> out;
  if (isWanted(queue)) {
    out = processAll(queue, first, count, firstIndex);
    if (!queue.room.tryToPass(out.size(), ringSize))
      out.push_back(queue.room.waitForRoom(out.size(), ringSize));
  } else if (queue.room.tryToPass(count, ringSize)) {
    return write(packets, count);
  } else {
    out.assign(first, first + count);
    out.push_back(queue.room.waitForRoom(count, ringSize));
  }
  write(out.data(), out.size());  // once only: ROCr 5 crashes on a second call
}

}  // namespace hipx::gpu
