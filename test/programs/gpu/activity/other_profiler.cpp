// Someone else's profiler, which works as rocprofiler-sdk does. It gives each kernel a signal of its own,
// adds packets around it, and asks for the times through its copy of HSA's table.
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "../../session/hsa_tables.h"

namespace {

using Packet = hsa_kernel_dispatch_packet_t;

AmdExtTable amd;
hsa_agent_t gpu;
std::mutex mutex;
std::vector<hsa_signal_t> signals;

Packet barrier(hsa_signal_t done) {
  Packet packet{};
  packet.header = HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER;
  packet.completion_signal = done;
  return packet;
}

void onPackets(const void* packets, uint64_t count, uint64_t, void*,
               hsa_amd_queue_intercept_packet_writer write) {
  std::vector<Packet> out;
  for (uint64_t i = 0; i < count; i++) {
    const Packet& packet = static_cast<const Packet*>(packets)[i];
    if ((packet.header & 0xff) != HSA_PACKET_TYPE_KERNEL_DISPATCH) {
      out.push_back(packet);
      continue;
    }
    Packet timed = packet;
    amd.hsa_amd_signal_create_fn(1, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &timed.completion_signal);
    out.insert(out.end(), {barrier({}), timed, barrier(packet.completion_signal)});
    const std::lock_guard lock(mutex);
    signals.push_back(timed.completion_signal);
  }
  write(out.data(), out.size());
}

void printTimes() {
  for (const hsa_signal_t signal : signals) {
    hsa_amd_profiling_dispatch_time_t times{};
    amd.hsa_amd_profiling_get_dispatch_time_fn(gpu, signal, &times);
    fprintf(stderr, "other profiler: %lu\n", times.end - times.start);
  }
}

hsa_status_t createQueue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                         void (*onError)(hsa_status_t, hsa_queue_t*, void*), void* data,
                         uint32_t scratchBytes, uint32_t ldsBytes, hsa_queue_t** queue) {
  [[maybe_unused]] static const int printsAtExit = atexit(printTimes);
  gpu = agent;
  const hsa_status_t status =
      amd.hsa_amd_queue_intercept_create_fn(agent, size, type, onError, data, scratchBytes, ldsBytes, queue);
  if (status != HSA_STATUS_SUCCESS) return status;
  amd.hsa_amd_profiling_set_profiler_enabled_fn(*queue, 1);
  return amd.hsa_amd_queue_intercept_register_fn(*queue, onPackets, nullptr);
}

}  // namespace

extern "C" bool OnLoad(HsaApiTable* table, uint64_t, uint64_t, const char* const*) {
  amd = *table->amd_ext_;
  table->core_->hsa_queue_create_fn = createQueue;
  return true;
}
