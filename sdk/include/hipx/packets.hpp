// Sees, rewrites and adds AQL packets.
#pragma once

#include <hsa/hsa.h>

#include "abi/packets.h"
#include "detail/guarded.hpp"

namespace hipx {
inline namespace v1 {

/// One packet of the program's, before the GPU has it.
class Packet {
 public:
  explicit Packet(hipx_packet_event& event)
      : queue(static_cast<hsa_queue_t*>(event.queue)),
        agent{event.agent},
        device(event.device),
        callId(event.call_id),
        thread(event.thread),
        event_(event) {}

  hsa_queue_t* const queue;
  const hsa_agent_t agent;
  const int device;       ///< HIP's ordinal, or -1
  const uint64_t callId;  ///< the HIP launch, copy or fill that made it, or 0
  const int thread;       ///< that wrote it, which need not be the one that runs the hook

  hsa_packet_type_t type() const {
    // Read as a byte, so that the compiler cannot miss a change that was made through as().
    return static_cast<hsa_packet_type_t>(*reinterpret_cast<const unsigned char*>(event_.packet));
  }

  /// The packet itself, as any of HSA's packet structs. Changes reach the GPU.
  template <class Aql>
  Aql& as() {
    static_assert(sizeof(Aql) == sizeof event_.packet, "an AQL packet has 64 bytes");
    return *static_cast<Aql*>(static_cast<void*>(event_.packet));
  }

  /// Null unless it starts a kernel.
  hsa_kernel_dispatch_packet_t* dispatch() {
    return type() == HSA_PACKET_TYPE_KERNEL_DISPATCH ? &as<hsa_kernel_dispatch_packet_t>() : nullptr;
  }

  /// False beyond HIPX_MAX_ADDED_PACKETS.
  template <class Aql>
  bool addBefore(const Aql& packet) {
    return add(packet, false);
  }

  /// The program's completion signal fires only after these.
  template <class Aql>
  bool addAfter(const Aql& packet) {
    return add(packet, true);
  }

 private:
  template <class Aql>
  bool add(const Aql& packet, bool after) {
    static_assert(sizeof(Aql) == sizeof event_.packet, "an AQL packet has 64 bytes");
    return hipx_add_packet(&event_, &packet, after ? 1 : 0) == 0;
  }

  hipx_packet_event& event_;
};

/// Calls `callback(Packet&)` for each packet, under its queue's lock: it must not call HIP, nor wait for that
/// queue.
template <class Callback>
Handle onPacket(Callback callback, Origin origin = Origin()) {
  return detail::listenAs<Packet, hipx_packet_event>(hipx_on_packet, std::move(callback), origin);
}

}  // namespace v1
}  // namespace hipx
