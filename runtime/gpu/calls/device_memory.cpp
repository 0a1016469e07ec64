#include "gpu/calls/device_memory.h"

#include <cinttypes>
#include <hipx/generated/api.hpp>

#include "common/guarded_memory.h"
#include "common/messages.h"
#include "common/polling.h"
#include "gpu/devices/completions.h"
#include "gpu/devices/devices.h"
#include "gpu/devices/lifecycle.h"
#include "gpu/devices/memory_pools.h"
#include "hooks/function.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using namespace std::chrono_literals;
using hooks::real;

constexpr uint64_t kStagingBytes = uint64_t{2} << 20;
constexpr uint64_t kLeastKernelCopyBytes = uint64_t{1} << 20;
// The program's own copies can share our queue, and one may be waiting for us.
constexpr auto kCopyLimit = 10s;
constexpr auto kSmallCopyTime = 200us;

// Pinned buffers that no copy is using.
UntilShutdown<std::vector<void*>> idleStaging;

void* takeStaging() {
  if (const auto idle = idleStaging.lock(); !idle->empty()) {
    void* staging = idle->back();
    idle->pop_back();
    return staging;
  }
  return allocateOnHost(kStagingBytes, HostMemory::Coherent);
}

// With the GPU named at both ends, ROCr copies with a kernel, which goes through the caches that the
// program's kernels use. But unless it is told otherwise it gives less than 1 MiB to an SDMA engine, which
// does not.
bool copyOn(const Device& gpu, void* to, const void* from, size_t size, Caches caches) {
#if HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR >= 507
  const auto startByKernel = [&](hsa_signal_t done) {
    return real<api::hsa_amd_memory_async_copy_on_engine>()(to, gpu.agent, from, gpu.agent, size, 0, nullptr,
                                                            done, HSA_AMD_SDMA_ENGINE_0, false);
  };
#else
  // These releases can be told only by a call that waits for the copy itself.
  const auto startByKernel = [&](hsa_signal_t done) {
    const hsa_status_t status = real<api::hsa_memory_copy>()(to, from, size);
    return storeSignal(done, 0), status;
  };
#endif
  const auto start = [&](hsa_signal_t done) {
    if (caches == Caches::InUse && size < kLeastKernelCopyBytes) return startByKernel(done);
    return real<api::hsa_amd_memory_async_copy>()(to, gpu.agent, from, gpu.agent, size, 0, nullptr, done);
  };
  const hsa_signal_t done = takeSignal();
  if (done.handle == 0 || start(done) != HSA_STATUS_SUCCESS) {
    recycleSignal(done);
    return fail("HSA refused to copy %zu bytes", size), false;
  }
  const auto isDone = [&] { return loadSignal(done) <= 0; };
  if (!yieldUntil(isDone, kSmallCopyTime) && !pollUntil(isDone, kCopyLimit))
    return fail("the GPU did not copy %zu bytes within 10 seconds", size), false;
  recycleSignal(done);
  return true;
}

struct Home {
  const Device* gpu = nullptr;  // null if the host can copy it
  uint64_t end = UINT64_MAX;
  MemoryKind kind = MemoryKind::Unknown;
  bool isCached = true;  // by the GPU, between one kernel and the next
};

Home homeOf(uint64_t address) {
  const std::optional<Allocation> tracked = trackedAllocationAt(address);
  Home home;
  if (tracked) home = {nullptr, tracked->address + tracked->size, tracked->kind};
  // The parts of managed or mapped memory may each be somewhere else.
  const bool isInParts = home.kind == MemoryKind::Managed || home.kind == MemoryKind::Mapped;
  if (!isHsaRunning() || isInParts || (tracked && tracked->isOnHost())) return home;

  hsa_amd_pointer_info_t info{};
  info.size = sizeof info;
  real<api::hsa_amd_pointer_info>()(reinterpret_cast<void*>(address), &info, nullptr, nullptr, nullptr);
  const auto base = reinterpret_cast<uint64_t>(info.agentBaseAddress);
  const bool isKnown = info.type != HSA_EXT_POINTER_TYPE_UNKNOWN && address - base < info.sizeInBytes;
  const Device* owner = isKnown ? deviceOf(info.agentOwner) : nullptr;
  if (info.type == HSA_EXT_POINTER_TYPE_LOCKED) {
    // Locked memory may have a second address, which only GPUs know.
    const bool isAlias = isKnown && info.agentBaseAddress != info.hostBaseAddress;
    return isAlias ? Home{deviceWithOrdinal(0), base + info.sizeInBytes, home.kind, false} : home;
  }
  if (owner != nullptr && owner->isGpu) return {owner, tracked ? home.end : base + info.sizeInBytes};
  if (tracked) home.gpu = deviceWithOrdinal(tracked->device);
  return home;
}

// If the host touched managed pages that lie on a GPU, the driver would move them to the host.
const Device* gpuPrefetchedTo(void* start, size_t size) {
  bool canMove = false;
  if (isHsaRunning()) real<api::hsa_system_get_info>()(HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED, &canMove);
  hsa_amd_svm_attribute_pair_t place{HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION, 0};
  if (!canMove || real<api::hsa_amd_svm_attributes_get>()(start, size, &place, 1) != HSA_STATUS_SUCCESS)
    return nullptr;
  const Device* device = deviceOf(hsa_agent_t{place.value});
  return device != nullptr && device->isGpu ? device : nullptr;
}

bool copyThroughStaging(const Device& gpu, char* host, char* device, size_t size, bool isWrite,
                        Caches caches) {
  void* staging = takeStaging();
  if (staging == nullptr) return fail("cannot reach device memory: there is no pinned memory left"), false;
  if (isWrite) std::memcpy(staging, host, size);
  // After a failure the buffer is given up, as the GPU may use it yet.
  if (!copyOn(gpu, isWrite ? device : staging, isWrite ? staging : device, size, caches)) return false;
  if (!isWrite) std::memcpy(host, staging, size);
  idleStaging.lock()->push_back(staging);
  return true;
}

bool transfer(char* host, uint64_t address, uint64_t size, bool isWrite, Caches caches) {
  if (size == 0) return true;
  const hooks::HiddenCalls hidden;
  const char* verb = isWrite ? "write" : "read";
  auto* device = reinterpret_cast<char*>(address);
  const Home home = homeOf(address);
  if (!home.isCached) caches = Caches::Flushed;
  if (size > home.end - address) {
    fail("cannot %s %" PRIu64 " bytes at %p: its allocation ends after %" PRIu64, verb, size, device,
         home.end - address);
    return false;
  }
  const auto refuse = [&](const char* reason) {
    return fail("cannot %s %" PRIu64 " bytes at %p: %s", verb, size, device, reason), false;
  };
  for (uint64_t done = 0, length = 0; done < size; done += length) {
    length = std::min(size - done, kStagingBytes);
    const Device* gpu = home.kind == MemoryKind::Managed ? gpuPrefetchedTo(device + done, length) : home.gpu;
    std::optional<PieceInUse> piece;
    if (home.kind == MemoryKind::Mapped) {
      if (piece.emplace(address + done, isWrite).end == 0)
        return refuse("not all of it is mapped with that access");
      length = std::min(length, piece->end - address - done);
      gpu = deviceWithOrdinal(piece->device);
    }
    if (gpu != nullptr) {
      if (!copyThroughStaging(*gpu, host + done, device + done, length, isWrite, caches)) return false;
    } else if (isWrite ? !writeGuarded(device + done, host + done, length)
                       : !readGuarded(host + done, device + done, length)) {
      return refuse("nothing is allocated there");
    }
  }
  return true;
}

}  // namespace

bool readDeviceMemory(void* to, uint64_t address, uint64_t size, Caches caches) {
  return transfer(static_cast<char*>(to), address, size, false, caches);
}

void warmUpCopies(const Device& gpu) {
  const hooks::HiddenCalls hidden;
  auto* staging = static_cast<char*>(takeStaging());
  if (staging != nullptr && copyOn(gpu, staging, staging + 1, 1, Caches::InUse))
    idleStaging.lock()->push_back(staging);
}

bool writeDeviceMemory(uint64_t address, const void* from, uint64_t size) {
  return transfer(static_cast<char*>(const_cast<void*>(from)), address, size, true, Caches::InUse);
}

}  // namespace hipx::gpu
