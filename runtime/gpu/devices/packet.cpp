#include "gpu/devices/packet.h"

#include <algorithm>

namespace hipx::gpu {

hsa_kernel_dispatch_packet_t Packet::asPlainDispatch() const {
  hsa_kernel_dispatch_packet_t plain = dispatch;
  if (!isExtendedDispatch()) return plain;
  const auto workItems = [this](uint64_t clusters, int axis) {
    const uint64_t count = clusters * extended.blocksInCluster[axis] * extended.block[axis];
    return static_cast<uint32_t>(std::min<uint64_t>(count, UINT32_MAX));
  };
  plain.setup = extended.setup;
  plain.grid_size_x = workItems(extended.clustersX, 0);
  plain.grid_size_y = workItems(extended.clustersY, 1);
  plain.grid_size_z = workItems(extended.clustersZ, 2);
  return plain;
}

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
