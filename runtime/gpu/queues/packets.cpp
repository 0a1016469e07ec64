#include "gpu/queues/packets.h"

#include <algorithm>

#include "common/exception_barrier.h"
#include "common/gaps.h"
#include "gpu/queues/dispatch_timing.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using Handler = void (*)(Submission&);

std::atomic<Handler> handlers[static_cast<size_t>(PacketStage::Activity) + 1];

bool isWanted(const Queue& queue) {
  const auto isSet = [](const std::atomic<Handler>& handler) {
    return handler.load(std::memory_order_relaxed);
  };
  return std::any_of(std::begin(handlers), std::end(handlers), isSet) || hasTimingSignals() ||
         queue.hasReservations.load(std::memory_order_relaxed);
}

Reservation reservationFor(Queue& queue, const Packet& packet, uint64_t index) {
  if (!queue.inOtherTools) return queue.claim(index);
  Reservation& programs = *queue.inOtherTools;
  return {programs.index, programs.submitter,
          packet.isDispatch() ? std::move(programs.outstanding) : OutstandingWork()};
}

void writeOutgoing(Queue& queue, uint32_t ringSize, PacketWriter write) {
  std::vector<Packet>& out = queue.outgoing;
  if (!queue.room.tryToPass(out.size(), ringSize))
    survives([&] { out.push_back(queue.room.waitForRoom(out.size(), ringSize)); });
  write(out.data(), out.size());
  out.clear();
}

void passOn(Queue& queue, const Packet* first, uint64_t count, uint64_t firstIndex, PacketWriter write) {
  const uint32_t ringSize = queue.handle.load(std::memory_order_relaxed)->size;
  const bool mustProcess = isWanted(queue);
  if (!mustProcess && queue.room.tryToPass(count, ringSize)) return write(first, count);

  // With its additions, a batch can outgrow the ring, so it goes in pieces. One packet's are never parted:
  // ROCr 5, which gives just one at a time, crashes on a second write.
  const size_t pieceSize = std::min<size_t>(ringSize / 4, kMostPacketsAtOnce - 1);
  std::vector<Packet>& out = queue.outgoing;
  for (uint64_t i = 0; i < count; i++) {
    Submission submission{queue, first[i], reservationFor(queue, first[i], firstIndex + i), {}, {}, {}};
    if (mustProcess) process(submission);
    const size_t added = submission.before.size() + 1 + submission.after.size();
    if (!out.empty() && out.size() + added > pieceSize) writeOutgoing(queue, ringSize, write);
    out.insert(out.end(), submission.before.begin(), submission.before.end());
    out.push_back(submission.packet);
    out.insert(out.end(), submission.after.begin(), submission.after.end());
  }
  writeOutgoing(queue, ringSize, write);
}

}  // namespace

bool Submission::refuses(const char* what) const {
  if (inRing != nullptr)
    reportGap(HIPX_GAP_DEVICE_WORK, "%s in a queue from before hipx arrived; start the program under hipx",
              what);
  return inRing != nullptr;
}

void process(Submission& submission) {
  const hooks::HiddenCalls hidden;
  forgetTimingSignal(submission.packet.dispatch.completion_signal);
  for (const auto& slot : handlers) {
    if (const Handler handler = slot.load(std::memory_order_acquire)) survives([&] { handler(submission); });
  }
  survives([&] {
    // What is added in front belongs to the kernel's start, which may be waiting for another queue.
    if (submission.packet.isExtendedDispatch() && !submission.before.empty())
      submission.before.insert(submission.before.begin(),
                               makeBarrier(submission.packet.extended.dependency, {}));
    timeAndForward(submission);
  });
}

void setPacketHandler(PacketStage stage, Handler handler) {
  handlers[static_cast<size_t>(stage)].store(handler, std::memory_order_release);
  if (handler != nullptr) requireQueues();
}

void interceptPackets(const void* packets, uint64_t count, uint64_t firstIndex, void* data,
                      PacketWriter write) {
  auto& queue = *static_cast<Queue*>(data);
  passOn(queue, static_cast<const Packet*>(packets), count, firstIndex, write);
  if (!queue.inOtherTools) queue.writeIndex.notePassedOn(firstIndex, firstIndex + count);
}

void interceptBeforeOtherTools(const void* packets, uint64_t count, uint64_t firstIndex, void* data,
                               PacketWriter write) {
  auto& queue = *static_cast<Queue*>(data);
  if (queue.inOtherTools) return write(packets, count);  // between two tools
  const uint64_t step = queue.hasReservations.load(std::memory_order_acquire) ? 1 : count;
  for (uint64_t i = 0; i < count; i += step) {
    queue.inOtherTools = queue.claim(firstIndex + i);
    write(static_cast<const Packet*>(packets) + i, step);
  }
  queue.inOtherTools.reset();
  queue.writeIndex.notePassedOn(firstIndex, firstIndex + count);
}

}  // namespace hipx::gpu
