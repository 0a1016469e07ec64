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
// The program's own copies can share our queue, and one may be waiting for us.
constexpr auto kCopyLimit = 10s;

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

// Naming the GPU at both ends has it copy with a kernel, which goes through the caches that the program's
// kernels use.
bool copyOn(const Device& gpu, void* to, const void* from, size_t size) {
  const hsa_signal_t done = takeSignal();
  if (done.handle == 0 || real<api::hsa_amd_memory_async_copy>()(to, gpu.agent, from, gpu.agent, size, 0,
                                                                 nullptr, done) != HSA_STATUS_SUCCESS) {
    recycleSignal(done);
    return fail("HSA refused to copy %zu bytes", size), false;
  }
  if (!pollUntil([&] { return real<api::hsa_signal_load_scacquire>()(done) <= 0; }, kCopyLimit))
    return fail("the GPU did not copy %zu bytes within 10 seconds", size), false;
  recycleSignal(done);
  return true;
}

struct Home {
  const Device* gpu = nullptr;  // null if the host can copy it
  uint64_t end = UINT64_MAX;
  MemoryKind kind = MemoryKind::Unknown;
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
    return isAlias ? Home{deviceWithOrdinal(0), base + info.sizeInBytes} : home;
  }
  if (owner != nullptr && owner->isGpu) return {owner, tracked ? home.end : base + info.sizeInBytes};
  if (tracked) home.gpu = deviceWithOrdinal(tracked->device);
  return home;
}

bool copyThroughStaging(const Device& gpu, char* host, char* device, size_t size, bool isWrite) {
  void* staging = takeStaging();
  if (staging == nullptr) return fail("cannot reach device memory: there is no pinned memory left"), false;
  if (isWrite) std::memcpy(staging, host, size);
  // After a failure the buffer is given up, as the GPU may use it yet.
  if (!copyOn(gpu, isWrite ? device : staging, isWrite ? staging : device, size)) return false;
  if (!isWrite) std::memcpy(host, staging, size);
  idleStaging.lock()->push_back(staging);
  return true;
}

bool transfer(char* host, uint64_t address, uint64_t size, bool isWrite) {
  if (size == 0) return true;
  const hooks::HiddenCalls hidden;
  const char* verb = isWrite ? "write" : "read";
  auto* device = reinterpret_cast<char*>(address);
  const Home home = homeOf(address);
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
    const Device* gpu = home.gpu;
    std::optional<PieceInUse> piece;
    if (home.kind == MemoryKind::Mapped) {
      if (piece.emplace(address + done, isWrite).end == 0) return refuse("not all of it is mapped with that access");
      length = std::min(length, piece->end - address - done);
      gpu = deviceWithOrdinal(piece->device);
    }
    if (gpu != nullptr) {
      if (!copyThroughStaging(*gpu, host + done, device + done, length, isWrite)) return false;
    } else if (isWrite ? !writeGuarded(device + done, host + done, length) : !readGuarded(host + done, device + done, length)) {
      return refuse("nothing is allocated there");
    }
  }
  return true;
}

}  // namespace

bool readDeviceMemory(void* to, uint64_t address, uint64_t size) {
  return transfer(static_cast<char*>(to), address, size, false);
}

bool writeDeviceMemory(uint64_t address, const void* from, uint64_t size) {
  return transfer(static_cast<char*>(const_cast<void*>(from)), address, size, true);
}

}  // namespace hipx::gpu

void hipx_allocation_at(uint64_t address, hipx_allocation* allocation) {
  *allocation = hipx::gpu::toAbi(hipx::gpu::allocationAt(address).value_or(hipx::gpu::Allocation{}));
}

int hipx_device_read(void* to, uint64_t address, uint64_t size) {
  return hipx::gpu::readDeviceMemory(to, address, size) ? 0 : -1;
}

int hipx_device_write(uint64_t address, const void* from, uint64_t size) {
  return hipx::gpu::writeDeviceMemory(address, from, size) ? 0 : -1;
}
