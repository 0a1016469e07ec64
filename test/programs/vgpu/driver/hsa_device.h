// The first GPU as a plain HSA program sees it, with the kernels in the file that $KERNELS names.
#pragma once

#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "cases.h"

constexpr size_t kPage = 4096;
constexpr uint16_t kBarrierBit = 1 << HSA_PACKET_HEADER_BARRIER;

// Any kind of packet: they agree on the header and the completion signal.
using Packet = hsa_kernel_dispatch_packet_t;

template <class Specific>
Packet asPacket(const Specific& specific) {
  static_assert(sizeof(Specific) == sizeof(Packet));
  Packet packet;
  memcpy(&packet, &specific, sizeof packet);
  return packet;
}

inline Packet withoutBarrierBit(Packet packet) {
  packet.header &= ~kBarrierBit;
  return packet;
}

inline hsa_signal_t newSignal() {
  hsa_signal_t signal;
  OK(hsa_signal_create(1, 0, nullptr, &signal));
  return signal;
}

inline void await(hsa_signal_t signal) {
  while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED)) {
  }
}

// Gives the GPU time to do what it must not.
inline bool staysPending(hsa_signal_t signal) {
  usleep(30'000);
  return hsa_signal_load_scacquire(signal) == 1;
}

inline Packet barrier(hsa_signal_t first = {}, hsa_signal_t second = {},
                      hsa_packet_type_t type = HSA_PACKET_TYPE_BARRIER_AND) {
  hsa_barrier_and_packet_t packet{};
  packet.header = type | kBarrierBit;
  packet.dep_signal[0] = first;
  packet.dep_signal[4] = second;
  packet.completion_signal = newSignal();
  return asPacket(packet);
}

// Returns the completion signal of the last packet.
inline hsa_signal_t submit(hsa_queue_t* queue, const std::vector<Packet>& packets) {
  uint64_t index = hsa_queue_add_write_index_screlease(queue, packets.size());
  for (Packet packet : packets) {
    Packet& slot = static_cast<Packet*>(queue->base_address)[index++ % queue->size];
    const uint16_t header = packet.header;
    packet.header = HSA_PACKET_TYPE_INVALID;
    slot = packet;
    __atomic_store_n(&slot.header, header, __ATOMIC_RELEASE);
  }
  hsa_signal_store_screlease(queue->doorbell_signal, index - 1);
  return packets.back().completion_signal;
}

class Device {
 public:
  explicit Device(size_t number = 0) {
    OK(hsa_init());
    std::vector<hsa_agent_t> agents;
    OK(hsa_iterate_agents(collect<hsa_agent_t>, &agents));
    cpu = agents.at(0);
    gpu = agents.at(1 + number);
    hostPool = findPool(cpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
    kernargPool = findPool(cpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
    vramPool = findPool(gpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
    loadKernels();
    queue = newQueue();
  }

  // A queue error is printed, and ends the program with status 3.
  hsa_queue_t* newQueue() const {
    auto onError = [](hsa_status_t status, hsa_queue_t*, void*) {
      printf("queue error %#x\n", status);
      fflush(stdout);
      _Exit(3);
    };
    hsa_queue_t* created;
    OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, onError, nullptr, UINT32_MAX, UINT32_MAX, &created));
    return created;
  }

  template <class T = uint32_t>
  T* allocate(hsa_amd_memory_pool_t pool, size_t bytes = kPage, uint32_t flags = 0) const {
    void* memory;
    OK(hsa_amd_memory_pool_allocate(pool, bytes, flags, &memory));
    OK(hsa_amd_agents_allow_access(1, &gpu, nullptr, memory));
    return static_cast<T*>(memory);
  }

  // A page of zeros that both sides can use.
  uint32_t* sharedPage() const { return static_cast<uint32_t*>(memset(allocate(kernargPool), 0, kPage)); }

  uint64_t kernelObject(const std::string& name) const {
    hsa_executable_symbol_t symbol;
    uint64_t object;
    OK(hsa_executable_get_symbol_by_name(executable_, (name + ".kd").c_str(), &gpu, &symbol));
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &object));
    return object;
  }

  Packet kernel(const char* name, const void* argument, uint32_t waves = 1) const {
    Packet packet{};
    packet.header = HSA_PACKET_TYPE_KERNEL_DISPATCH | kBarrierBit |
                    HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                    HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    packet.setup = 1;
    packet.workgroup_size_x = 64;
    packet.grid_size_x = 64 * waves;
    packet.workgroup_size_y = packet.workgroup_size_z = packet.grid_size_y = packet.grid_size_z = 1;
    packet.group_segment_size = 4;
    packet.kernel_object = kernelObject(name);
    packet.kernarg_address = memcpy(sharedPage(), &argument, sizeof argument);
    packet.completion_signal = newSignal();
    return packet;
  }

  void run(const std::vector<Packet>& packets) const { await(submit(queue, packets)); }

  hsa_agent_t cpu, gpu;
  hsa_amd_memory_pool_t hostPool, kernargPool, vramPool;
  hsa_queue_t* queue;

 private:
  template <class T>
  static hsa_status_t collect(T item, void* list) {
    static_cast<std::vector<T>*>(list)->push_back(item);
    return HSA_STATUS_SUCCESS;
  }

  static hsa_amd_memory_pool_t findPool(hsa_agent_t agent, uint32_t wantedFlag) {
    std::vector<hsa_amd_memory_pool_t> pools, matching;
    OK(hsa_amd_agent_iterate_memory_pools(agent, collect<hsa_amd_memory_pool_t>, &pools));
    for (hsa_amd_memory_pool_t pool : pools) {
      uint32_t flags = 0;
      hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
      if (flags & wantedFlag) matching.push_back(pool);
    }
    return matching.at(0);
  }

  void loadKernels() {
    hsa_code_object_reader_t reader;
    OK(hsa_code_object_reader_create_from_file(open(getenv("KERNELS"), O_RDONLY), &reader));
    OK(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr,
                                 &executable_));
    OK(hsa_executable_load_agent_code_object(executable_, gpu, reader, nullptr, nullptr));
    OK(hsa_executable_freeze(executable_, nullptr));
  }

  hsa_executable_t executable_;
};
