// What ROCr has gained since the newest release that can be tested, with the layouts of its headers of August
// 2026. newer_hsa.cpp adds the functions to the real runtime.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

namespace newer {

struct QueueDescription {
  uint16_t version = 1;
  uint16_t flags;
  uint8_t engine;
  uint8_t reservedHeader[3];
  uint32_t bytes;
  hsa_amd_queue_priority_t priority = HSA_AMD_QUEUE_PRIORITY_NORMAL;
  void (*onError)(hsa_status_t, hsa_queue_t*, void*);
  void* data;
  hsa_queue_t* queue;
  const uint32_t* cuMask;
  hsa_queue_type32_t type;
  uint32_t scratchBytes;
  uint32_t cuMaskBits;
  uint32_t reserved[9];
};

struct CopyOperation {
  uint16_t version = 1;
  uint16_t type;
  uint16_t entries;
  uint16_t trafficClass;
  hsa_signal_t signal;
  void* source;
  hsa_agent_t sourceAgent;
  hsa_agent_t destinationAgent;
  void* destination;
  size_t size;
  uint64_t rest[9];
};

struct ExtendedDispatch {
  uint16_t header;
  uint8_t format;
  uint8_t setup;
  uint16_t block[3];
  uint16_t reserved;
  uint32_t clustersX;
  uint16_t clustersY;
  uint16_t clustersZ;
  uint8_t blocksInCluster[3];
  uint8_t hints;
  uint32_t scratchBytes;
  uint32_t ldsBytes;
  uint64_t kernel;
  void* arguments;
  hsa_signal_t dependency;
  hsa_signal_t completion;
};

// Like the runtime's exports, these call through its table.
hsa_status_t createQueues(hsa_agent_t agent, QueueDescription* descriptions, uint32_t count);
hsa_status_t copyBatch(const CopyOperation* operations, uint32_t count, uint32_t dependencyCount,
                       const hsa_signal_t* dependencies);

}  // namespace newer
