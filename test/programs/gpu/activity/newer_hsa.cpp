// An HSA tool that lengthens the real runtime's table by hsa_amd_queue_create and
// hsa_amd_memory_async_batch_copy. With RUNS_EXTENDED set, it also turns extended dispatches into plain ones.
#include "../../session/hsa_tables.h"
// The header above must come first.
#include <link.h>

#include <cstdlib>
#include <cstring>
#include <vector>

#include "newer_hsa.h"

namespace {

using namespace newer;
using Packet = hsa_kernel_dispatch_packet_t;

constexpr size_t kBatchCopySlot = 80;
constexpr size_t kQueueCreateSlot = 88;

AmdExtTable amd;
void* longerTable[kQueueCreateSlot + 1];
decltype(hsa_queue_create)* rocrsCreate;

// The runtime makes these queues by its own function, which no tool sees. Every engine gets an AQL queue.
hsa_status_t createDescribed(hsa_agent_t agent, QueueDescription* descriptions, uint32_t count) {
  hsa_status_t first = HSA_STATUS_SUCCESS;
  for (QueueDescription* each = descriptions; each < descriptions + count; each++) {
    each->queue = nullptr;
    const hsa_status_t status = rocrsCreate(agent, each->bytes / sizeof(Packet), each->type, each->onError,
                                            each->data, each->scratchBytes, UINT32_MAX, &each->queue);
    if (first == HSA_STATUS_SUCCESS) first = status;
  }
  return first;
}

hsa_status_t copyEach(const CopyOperation* operations, uint32_t count, uint32_t dependencyCount,
                      const hsa_signal_t* dependencies) {
  for (const CopyOperation* each = operations; each < operations + count; each++) {
    const hsa_status_t status = amd.hsa_amd_memory_async_copy_fn(each->destination, each->destinationAgent,
                                                                 each->source, each->sourceAgent, each->size,
                                                                 dependencyCount, dependencies, each->signal);
    if (status != HSA_STATUS_SUCCESS) return status;
  }
  return HSA_STATUS_SUCCESS;
}

void runExtended(const void* packets, uint64_t count, uint64_t, void*,
                 hsa_amd_queue_intercept_packet_writer write) {
  std::vector<Packet> out;
  for (uint64_t i = 0; i < count; i++) {
    Packet packet = static_cast<const Packet*>(packets)[i];
    ExtendedDispatch extended{};
    memcpy(&extended, &packet, sizeof packet);
    if ((packet.header & 0xff) == HSA_PACKET_TYPE_VENDOR_SPECIFIC && extended.format == 3) {
      hsa_barrier_and_packet_t wait{};
      wait.header = HSA_PACKET_TYPE_BARRIER_AND;
      wait.dep_signal[0] = extended.dependency;
      memcpy(&out.emplace_back(), &wait, sizeof wait);
      packet.header |= HSA_PACKET_TYPE_KERNEL_DISPATCH;
      packet.setup = extended.setup;
      packet.grid_size_x = extended.clustersX * extended.blocksInCluster[0] * extended.block[0];
      packet.grid_size_y = extended.clustersY * extended.blocksInCluster[1] * extended.block[1];
      packet.grid_size_z = extended.clustersZ * extended.blocksInCluster[2] * extended.block[2];
      packet.reserved2 = 0;
    }
    out.push_back(packet);
  }
  write(out.data(), out.size());
}

hsa_status_t createForExtended(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                               void (*onError)(hsa_status_t, hsa_queue_t*, void*), void* data,
                               uint32_t scratchBytes, uint32_t ldsBytes, hsa_queue_t** queue) {
  const hsa_status_t status =
      amd.hsa_amd_queue_intercept_create_fn(agent, size, type, onError, data, scratchBytes, ldsBytes, queue);
  return status == HSA_STATUS_SUCCESS ? amd.hsa_amd_queue_intercept_register_fn(*queue, runExtended, nullptr)
                                      : status;
}

// The runtime keeps the table's address in several of its variables.
int pointAtLongerTable(dl_phdr_info* library, size_t, void* oldTable) {
  if (strstr(library->dlpi_name, "libhsa-runtime64") == nullptr) return 0;
  for (const auto* segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum;
       segment++) {
    if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W) == 0) continue;
    auto** words = reinterpret_cast<void**>((library->dlpi_addr + segment->p_vaddr) & ~uintptr_t{7});
    for (size_t i = 0; i < segment->p_memsz / sizeof *words; i++) {
      if (words[i] == oldTable) words[i] = longerTable;
    }
  }
  return 1;
}

}  // namespace

hsa_status_t newer::createQueues(hsa_agent_t agent, QueueDescription* descriptions, uint32_t count) {
  return reinterpret_cast<decltype(&createQueues)>(longerTable[kQueueCreateSlot])(agent, descriptions, count);
}

hsa_status_t newer::copyBatch(const CopyOperation* operations, uint32_t count, uint32_t dependencyCount,
                              const hsa_signal_t* dependencies) {
  return reinterpret_cast<decltype(&copyBatch)>(longerTable[kBatchCopySlot])(operations, count,
                                                                             dependencyCount, dependencies);
}

extern "C" bool OnLoad(HsaApiTable* table, uint64_t, uint64_t, const char* const*) {
  amd = *table->amd_ext_;
  rocrsCreate = table->core_->hsa_queue_create_fn;
  memcpy(longerTable, &amd, sizeof amd);
  reinterpret_cast<ApiTableVersion*>(longerTable)->minor_id = sizeof longerTable;
  longerTable[kBatchCopySlot] = reinterpret_cast<void*>(copyEach);
  longerTable[kQueueCreateSlot] = reinterpret_cast<void*>(createDescribed);
  dl_iterate_phdr(pointAtLongerTable, table->amd_ext_);
  if (getenv("RUNS_EXTENDED") != nullptr) table->core_->hsa_queue_create_fn = createForExtended;
  return true;
}
