// hipx::onPacket: the stage at which C++ tools see, rewrite and add AQL packets.
#include <hipx/abi/packets.h>

#include <cstring>

#include "common/messages.h"
#include "gpu/queues/packets.h"
#include "hooks/handles.h"
#include "hooks/listeners.h"

namespace hipx::gpu {
namespace {

hooks::Listeners listeners;

struct Event : hipx_packet_event {
  Submission* submission;
  std::vector<Packet> after;  // one listener's, which stay in the order that it adds them
};

void notify(Submission& submission) {
  if (listeners.empty() || submission.isHidden() || submission.refuses("onPacket gets no packets")) return;
  const Submitter* submitter = submission.reservation.submitter.get();
  listeners.forEach([&](void*, auto deliver) {
    Event event{};
    event.size = sizeof(hipx_packet_event);
    event.device = submission.queue.device->hipOrdinal;
    event.queue = submission.queue.handle;
    event.agent = submission.queue.device->agent.handle;
    event.call_id = submission.callId();
    event.thread = submitter != nullptr ? submitter->thread : 0;
    event.submission = &submission;
    std::memcpy(event.packet, &submission.packet, sizeof event.packet);
    const size_t addedBefore = submission.before.size();
    deliver(static_cast<hipx_packet_event*>(&event));
    if (event.completed == 0) return submission.before.resize(addedBefore);
    std::memcpy(&submission.packet, event.packet, sizeof event.packet);
    submission.after.insert(submission.after.begin(), event.after.begin(), event.after.end());
  });
}

}  // namespace
}  // namespace hipx::gpu

using namespace hipx::gpu;

hipx_handle hipx_on_packet(const hipx_listener* listener) {
  if (!hipx::hooks::isWhole(listener)) return 0;
  const hipx_handle tracking = trackSubmitters();
  const hipx_handle listening = listeners.add(*listener);
  setPacketHandler(PacketStage::Tool, notify);
  return hipx::hooks::issueHandle([tracking, listening] {
    hipx_remove(listening);
    hipx_remove(tracking);
  });
}

int hipx_add_packet(hipx_packet_event* event, const void* packet, int after) {
  auto& own = *static_cast<Event*>(event);
  std::vector<Packet>& packets = after != 0 ? own.after : own.submission->before;
  if (own.after.size() + own.submission->after.size() + own.submission->before.size() >=
      HIPX_MAX_ADDED_PACKETS) {
    return hipx::fail("at most %d packets can be added around one", HIPX_MAX_ADDED_PACKETS);
  }
  std::memcpy(&packets.emplace_back(), packet, sizeof(Packet));
  return 0;
}
