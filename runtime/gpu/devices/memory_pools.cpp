#include "gpu/devices/memory_pools.h"

#include <hipx/generated/api.hpp>
#include <optional>

#include "common/page.h"
#include "hooks/function.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using hooks::real;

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
