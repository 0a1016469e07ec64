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

void processAll(Queue& queue, const Packet* packets, uint64_t count, uint64_t firstIndex) {
  const hooks::HiddenCalls hidden;
  queue.outgoing.clear();
  for (uint64_t i = 0; i < count; i++) {
    Submission submission{queue, packets[i], queue.claim(firstIndex + i), {}, {}, {}};
    process(submission, queue.outgoing);
  }
}

}  // namespace

void setPacketHandler(PacketStage stage, Handler handler) {
  handlers[static_cast<size_t>(stage)].store(handler, std::memory_order_release);
  if (handler != nullptr) requireQueues();
}

void interceptPackets(const void* packets, uint64_t count, uint64_t firstIndex, void* data,
                      PacketWriter write) {
  auto& queue = *static_cast<Queue*>(data);
  const auto* first = static_cast<const Packet*>(packets);
  const uint32_t ringSize = queue.handle.load(std::memory_order_relaxed)->size;
  std::vector<Packet>& out = queue.outgoing;
  if (isWanted(queue)) {
    processAll(queue, first, count, firstIndex);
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
