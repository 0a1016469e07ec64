#include "gpu/queues/described_queues.h"

#include <hipx/generated/api.hpp>

#include "gpu/devices/table_slots.h"
#include "gpu/queues/queues.h"
#include "hooks/function.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using hooks::real;

// Version 1 of hsa_amd_queue_create_desc_t, with the members of a compute queue. Older headers lack it.
struct QueueDescription {
  uint16_t version;
  uint16_t flags;
  uint8_t engine;
  uint32_t bytes;
  hsa_amd_queue_priority_t priority;
  void (*onError)(hsa_status_t, hsa_queue_t*, void*);
  void* data;
  hsa_queue_t* queue;
  const uint32_t* cuMask;
  hsa_queue_type32_t type;
  uint32_t scratchBytes;
  uint32_t cuMaskBits;
  uint32_t reserved[9];
};
static_assert(sizeof(QueueDescription) == 96);

constexpr uint32_t kSlotOffset = 704;
constexpr uint8_t kComputeEngine = 0;

Displaced<hsa_status_t(hsa_agent_t, QueueDescription*, uint32_t)> createPlain;

// With the hooks that follow queues, which also see hidden calls.
template <class Api>
typename Api::Function* tracked() {
  return reinterpret_cast<typename Api::Function*>(attach::hipx_trampolines[hooks::indexOf(Api::name)]);
}

// Null if it cannot be made. Its ring is in the host's memory, whatever the flags ask for.
hsa_queue_t* makeIntercepted(hsa_agent_t agent, const QueueDescription& wanted) {
  hsa_queue_t* queue = nullptr;
  if (tracked<api::hsa_queue_create>()(agent, wanted.bytes / sizeof(Packet), wanted.type, wanted.onError,
                                       wanted.data, wanted.scratchBytes, UINT32_MAX,
                                       &queue) != HSA_STATUS_SUCCESS) {
    return nullptr;
  }
  // ROCr has accepted the same settings for the plain queue.
  if (wanted.priority != HSA_AMD_QUEUE_PRIORITY_NORMAL)
    real<api::hsa_amd_queue_set_priority>()(queue, wanted.priority);
  if (wanted.cuMaskBits != 0) real<api::hsa_amd_queue_cu_set_mask>()(queue, wanted.cuMaskBits, wanted.cuMask);
  return queue;
}

// ROCr first makes plain queues, so it alone decides which descriptions are valid. Each is then exchanged.
hsa_status_t createIntercepted(hsa_agent_t agent, QueueDescription* descriptions, uint32_t count) {
  uint32_t known = 0;
  while (descriptions != nullptr && known < count && descriptions[known].version == 1)
    descriptions[known++].queue = nullptr;
  const hsa_status_t status = createPlain(agent, descriptions, count);
  if (known < count && status == HSA_STATUS_SUCCESS)
    noteUnseenQueue("hsa_amd_queue_create was given a description of a newer version than hipx knows");

  const hooks::HiddenCalls hidden;
  for (uint32_t i = 0; i < known; i++) {
    QueueDescription& each = descriptions[i];
    if (each.queue == nullptr || findQueue(each.queue) != nullptr) continue;
    if (each.engine != kComputeEngine) {
      noteUnseenQueue("the program writes to a copy engine's queue itself");
    } else if (hsa_queue_t* intercepted = makeIntercepted(agent, each)) {
      real<api::hsa_queue_destroy>()(std::exchange(each.queue, intercepted));
    } else {
      noteUnseenQueue("HSA could not make an intercepted queue in place of one from hsa_amd_queue_create");
    }
  }
  return status;
}

}  // namespace

void takeDescribedQueueSlot() { createPlain.takeNewer(kSlotOffset, createIntercepted); }

}  // namespace hipx::gpu
