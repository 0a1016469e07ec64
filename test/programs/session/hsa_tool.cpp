// Someone else's HSA tool. It wraps a function, and makes each queue an intercept queue of its own.
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "hsa_tables.h"

namespace {

CoreApiTable core;
AmdExtTable amd;
std::atomic<int> queues;
std::atomic<int> kernels;
std::atomic<int> strings;

void onPackets(const void* packets, uint64_t count, uint64_t, void*,
               hsa_amd_queue_intercept_packet_writer write) {
  for (uint64_t i = 0; i < count; i++) {
    const uint16_t header = static_cast<const hsa_kernel_dispatch_packet_t*>(packets)[i].header;
    if ((header & 0xff) == HSA_PACKET_TYPE_KERNEL_DISPATCH) kernels++;
  }
  write(packets, count);
}

hsa_status_t createQueue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                         void (*onError)(hsa_status_t, hsa_queue_t*, void*), void* data,
                         uint32_t scratchBytes, uint32_t ldsBytes, hsa_queue_t** queue) {
  queues++;
  const bool onlyWraps = getenv("ONLY_WRAP") != nullptr;
  auto* create = onlyWraps ? core.hsa_queue_create_fn : amd.hsa_amd_queue_intercept_create_fn;
  const hsa_status_t status = create(agent, size, type, onError, data, scratchBytes, ldsBytes, queue);
  if (status != HSA_STATUS_SUCCESS || onlyWraps) return status;
  return amd.hsa_amd_queue_intercept_register_fn(*queue, onPackets, nullptr);
}

hsa_status_t describeStatus(hsa_status_t status, const char** text) {
  strings++;
  return core.hsa_status_string_fn(status, text);
}

__attribute__((destructor)) void printCounts() {
  fprintf(stderr, "other tool: %d queues, %d kernels, %d strings\n", queues.load(), kernels.load(),
          strings.load());
}

}  // namespace

extern "C" bool OnLoad(HsaApiTable* table, uint64_t, uint64_t, const char* const*) {
  core = *table->core_;
  amd = *table->amd_ext_;
  table->core_->hsa_queue_create_fn = createQueue;
  table->core_->hsa_status_string_fn = describeStatus;
  return true;
}
