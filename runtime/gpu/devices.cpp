#include "gpu/devices.h"

#include <array>
#include <cstdio>
#include <hipx/generated/api.hpp>
#include <optional>

#include "gpu/lifecycle.h"
#include "hooks/function.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using hooks::real;

struct Topology {
  std::deque<Device> devices;
  mutable std::atomic<bool> hasOrdinals{false};
};

std::atomic<const Topology*> current{nullptr};

template <class T>
T infoOf(hsa_agent_t agent, int attribute) {
  T value{};
  real<api::hsa_agent_get_info>()(agent, static_cast<hsa_agent_info_t>(attribute), &value);
  return value;
}

hsa_status_t addDevice(hsa_agent_t agent, void* topology) {
  Device& device = static_cast<Topology*>(topology)->devices.emplace_back();
  device.agent = agent;
  device.isGpu = infoOf<hsa_device_type_t>(agent, HSA_AGENT_INFO_DEVICE) == HSA_DEVICE_TYPE_GPU;
  device.node = infoOf<uint32_t>(agent, HSA_AGENT_INFO_NODE);
  device.architecture = infoOf<std::array<char, 65>>(agent, HSA_AGENT_INFO_NAME).data();
  return HSA_STATUS_SUCCESS;
}

const Topology& topology() {
  if (const Topology* known = current.load()) return *known;
  static const Topology* const none = [] {
    onHsaPhase(HsaPhase::ShutDown, [] { current = nullptr; });
    return new Topology();
  }();
  if (!isHsaRunning()) return *none;
  const hooks::HiddenCalls hidden;
  auto* found = new Topology();
  real<api::hsa_iterate_agents>()(addDevice, found);
  const Topology* first = nullptr;
  if (current.compare_exchange_strong(first, found)) return *found;
  delete found;
  return *first;
}

template <class Predicate>
const Device* findDevice(Predicate matches) {
  for (const Device& device : devices()) {
    if (matches(device)) return &device;
  }
  return nullptr;
}

// The partitions of one GPU can share a bus and device number. Those are matched in order.
void assignOrdinal(int ordinal) {
  char text[32] = {};
  unsigned domain = 0, bus = 0, slot = 0, function = 0;
  if (real<api::hipDeviceGetPCIBusId>()(text, sizeof text, ordinal) != hipSuccess) return;
  // NOLINTNEXTLINE(cert-err34-c): the count of fields is checked
  if (std::sscanf(text, "%x:%x:%x.%x", &domain, &bus, &slot, &function) != 4) return;
  for (const uint32_t mask : {0xffffU, 0xfff8U}) {
    const Device* device = findDevice([&](const Device& each) {
      const auto location = infoOf<uint32_t>(each.agent, HSA_AMD_AGENT_INFO_BDFID);
      return each.isGpu && each.hipOrdinal == kNoOrdinal &&
             infoOf<uint32_t>(each.agent, HSA_AMD_AGENT_INFO_DOMAIN) == domain &&
             ((location ^ (bus << 8 | slot << 3 | function)) & mask) == 0;
    });
    if (device == nullptr) continue;
    device->hipOrdinal = ordinal;
    return;
  }
}

struct PoolSearch {
  uint32_t required;
  uint32_t unwanted;
  std::optional<hsa_amd_memory_pool_t> found;
};

hsa_status_t considerPool(hsa_amd_memory_pool_t pool, void* data) {
  auto& search = *static_cast<PoolSearch*>(data);
  auto* getInfo = real<api::hsa_amd_memory_pool_get_info>();
  hsa_amd_segment_t segment{};
  uint32_t flags = 0;
  getInfo(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment);
  getInfo(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
  if (segment != HSA_AMD_SEGMENT_GLOBAL || (flags & search.required) == 0) return HSA_STATUS_SUCCESS;
  search.found = pool;
  return (flags & search.unwanted) == 0 ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

void* allocate(const Device* owner, PoolSearch search, size_t bytes, bool executable) {
  constexpr size_t kPageBytes = 4096;
  constexpr uint32_t kExecutableFlag = 4;
  if (owner == nullptr || bytes > SIZE_MAX - kPageBytes) return nullptr;
  real<api::hsa_amd_agent_iterate_memory_pools>()(owner->agent, considerPool, &search);
  void* memory = nullptr;
  const auto tryWith = [&](uint32_t flags) {
    const size_t pages = (bytes + kPageBytes - 1) & ~(kPageBytes - 1);
    return real<api::hsa_amd_memory_pool_allocate>()(*search.found, pages, flags, &memory) ==
           HSA_STATUS_SUCCESS;
  };
  // A runtime that refuses the flag is old enough to make all memory executable.
  return search.found && ((executable && tryWith(kExecutableFlag)) || tryWith(0)) ? memory : nullptr;
}

}  // namespace

const std::deque<Device>& devices() { return topology().devices; }

const Device* deviceOf(hsa_agent_t agent) {
  return findDevice([&](const Device& device) { return device.agent.handle == agent.handle; });
}

const Device* deviceWithOrdinal(int32_t hipOrdinal) {
  return findDevice([&](const Device& device) { return hipOrdinal >= 0 && device.hipOrdinal == hipOrdinal; });
}

const Device* firstCpu() {
  return findDevice([](const Device& device) { return !device.isGpu; });
}

void learnHipOrdinals() {
  if (topology().hasOrdinals || real<api::hipGetDeviceCount>() == nullptr) return;
  const hooks::HiddenCalls hidden;
  int count = 0;
  if (real<api::hipGetDeviceCount>()(&count) != hipSuccess) return;
  // Threads that race here come to the same result.
  for (int ordinal = 0; ordinal < count; ordinal++) {
    if (deviceWithOrdinal(ordinal) == nullptr) assignOrdinal(ordinal);
  }
  topology().hasOrdinals = true;
}

void* allocateOnHost(size_t bytes, HostMemory kind) {
  const hooks::HiddenCalls hidden;
  constexpr uint32_t kKernarg = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
  const PoolSearch search = kind == HostMemory::Uncached
                                ? PoolSearch{kKernarg, 0, {}}
                                : PoolSearch{HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED, kKernarg, {}};
  void* memory = allocate(firstCpu(), search, bytes, kind == HostMemory::Executable);
  std::vector<hsa_agent_t> gpus;
  for (const Device& device : devices()) {
    if (device.isGpu) gpus.push_back(device.agent);
  }
  if (memory == nullptr || real<api::hsa_amd_agents_allow_access>()(gpus.size(), gpus.data(), nullptr,
                                                                    memory) == HSA_STATUS_SUCCESS) {
    return memory;
  }
  freeMemory(memory);
  return nullptr;
}

void* allocateOnDevice(const Device& gpu, size_t bytes) {
  const hooks::HiddenCalls hidden;
  return allocate(&gpu, {HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED, 0, {}}, bytes, false);
}

void freeMemory(void* memory) {
  const hooks::HiddenCalls hidden;
  if (memory != nullptr) real<api::hsa_amd_memory_pool_free>()(memory);
}

}  // namespace hipx::gpu
