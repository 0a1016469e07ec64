#include "gpu/devices/packet.h"

namespace hipx::gpu {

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

}  // namespace hipx::gpu
