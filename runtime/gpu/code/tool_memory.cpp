// device.alloc: memory that a tool gives to its own GPU code.
#include <hipx/abi/device.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstring>
#include <hipx/generated/api.hpp>

#include "common/messages.h"
#include "gpu/code/device_use.h"
#include "gpu/code/tool_code.h"
#include "gpu/devices/memory_pools.h"
#include "hooks/function.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using hooks::real;

int refuse(uint64_t size, const char* reason) {
  return fail("cannot allocate %" PRIu64 " bytes: %s", size, reason);
}

hsa_status_t pickFineGrained(hsa_amd_memory_pool_t pool, void* out) {
  uint32_t flags = 0;
  real<api::hsa_amd_memory_pool_get_info>()(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
  if ((flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED) == 0) return HSA_STATUS_SUCCESS;
  *static_cast<hsa_amd_memory_pool_t*>(out) = pool;
  return HSA_STATUS_INFO_BREAK;
}

int mapForGpu(int file, uint64_t size, hsa_agent_t agent, void** address) {
  const auto hostBytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  if (size > hostBytes) return refuse(size, "the host has less memory");
  void* host = ftruncate(file, static_cast<off_t>(size)) == 0
                   ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                   : MAP_FAILED;
  if (host == MAP_FAILED) return refuse(size, strerror(errno));
  hsa_amd_memory_pool_t pool{};
  real<api::hsa_amd_agent_iterate_memory_pools>()(firstCpu()->agent, pickFineGrained, &pool);
  const hsa_status_t status =
      real<api::hsa_amd_memory_lock_to_pool>()(host, size, &agent, 1, pool, 0, address);
  if (status == HSA_STATUS_SUCCESS) return 0;
  munmap(host, size);
  return refuse(size, statusText(status));
}

}  // namespace
}  // namespace hipx::gpu

using namespace hipx::gpu;

int hipx_device_alloc(uint64_t agent, uint64_t size, void** address) {
  const hipx::hooks::HiddenCalls hidden;
  const Device* gpu = requireGpu(agent);
  if (gpu == nullptr) return -1;
  if (size == 0) return refuse(size, "a buffer cannot be empty");
  *address = allocateOnDevice(*gpu, size);
  if (*address == nullptr) return refuse(size, "the GPU has too little memory");
  const hsa_status_t status = real<hipx::api::hsa_amd_memory_fill>()(*address, 0, (size + 3) / 4);
  if (status == HSA_STATUS_SUCCESS) return 0;
  freeMemory(*address);
  return refuse(size, statusText(status));
}

int hipx_device_alloc_shared(uint64_t agent, uint64_t size, void** address) {
  const hipx::hooks::HiddenCalls hidden;
  const Device* gpu = requireGpu(agent);
  if (gpu == nullptr) return -1;
  if (size == 0) return refuse(size, "a buffer cannot be empty");
  const int file = memfd_create("hipx-buffer", MFD_CLOEXEC);
  if (file < 0) return refuse(size, strerror(errno));
  if (mapForGpu(file, size, gpu->agent, address) == 0) return file;
  close(file);
  return -1;
}
