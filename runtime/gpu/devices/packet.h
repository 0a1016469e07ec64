// An AQL packet of any kind.
#pragma once

#include <hsa/hsa.h>

namespace hipx::gpu {

// hsa_amd_ext_kernel_dispatch_packet_t, for launches in clusters, which older headers lack. Its block, memory
// sizes, kernel, arguments and completion signal are where a plain dispatch has them.
struct ExtendedDispatch {
  static constexpr uint8_t kFormat = 3;

  uint16_t header;
  uint8_t format;
  uint8_t setup;
  uint16_t block[4];
  uint32_t clustersX;
  uint16_t clustersY;
  uint16_t clustersZ;
  uint8_t blocksInCluster[4];
  uint64_t asInPlainDispatch[3];
  hsa_signal_t dependency;  // it starts only once this is 0
  hsa_signal_t completion;
};

union Packet {
  uint16_t header;
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier;
  ExtendedDispatch extended;

  hsa_packet_type_t type() const { return static_cast<hsa_packet_type_t>(header & 0xff); }

  bool isExtendedDispatch() const {
    return type() == HSA_PACKET_TYPE_VENDOR_SPECIFIC && extended.format == ExtendedDispatch::kFormat;
  }
  bool isDispatch() const { return type() == HSA_PACKET_TYPE_KERNEL_DISPATCH || isExtendedDispatch(); }

  // A dispatch of either kind, with its `setup` and its grid as a plain one has them.
  hsa_kernel_dispatch_packet_t asPlainDispatch() const;
};
static_assert(sizeof(Packet) == 64);

constexpr uint16_t kBarrierBit = 1 << HSA_PACKET_HEADER_BARRIER;

// Waits for all earlier packets and for `waitFor`, then decrements `done`. Either signal may be {0}.
// With `scope` system, what was written before it becomes visible to the host, and the host's writes to the
// GPU.
Packet makeBarrier(hsa_signal_t waitFor, hsa_signal_t done, hsa_fence_scope_t scope = HSA_FENCE_SCOPE_NONE);

}  // namespace hipx::gpu
