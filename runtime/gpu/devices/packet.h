// An AQL packet of any kind.
#pragma once

#include <hsa/hsa.h>

namespace hipx::gpu {

union Packet {
  uint16_t header;
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier;

  hsa_packet_type_t type() const { return static_cast<hsa_packet_type_t>(header & 0xff); }
};

constexpr uint16_t kBarrierBit = 1 << HSA_PACKET_HEADER_BARRIER;

// Waits for all earlier packets and for `waitFor`, then decrements `done`. Either signal may be {0}.
// With `scope` system, what was written before it becomes visible to the host, and the host's writes to the
// GPU.
Packet makeBarrier(hsa_signal_t waitFor, hsa_signal_t done, hsa_fence_scope_t scope = HSA_FENCE_SCOPE_NONE);

}  // namespace hipx::gpu
