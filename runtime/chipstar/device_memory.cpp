// A device's memory is reached through HIP here, on a stream of hipx's own.
#include "gpu/calls/device_memory.h"

#include <cinttypes>
#include <hipx/generated/api.hpp>

#include "chipstar/streams.h"
#include "common/guarded_memory.h"
#include "common/messages.h"
#include "hooks/call/captures.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using hooks::real;

bool transfer(void* host, uint64_t address, uint64_t size, bool isWrite) {
  if (size == 0) return true;
  const hooks::HiddenCalls hidden;
  auto* device = reinterpret_cast<void*>(address);
  const auto refuse = [&](const std::string& reason) {
    fail("cannot %s %" PRIu64 " bytes at %p: %s", isWrite ? "write" : "read", size, device, reason.c_str());
    return false;
  };
  const std::optional<Allocation> home = allocationAt(address);
  if (home && size > home->address + home->size - address)
    return refuse("its allocation ends after " + std::to_string(home->address + home->size - address));
  if (!home || home->isOnHost()) {
    const bool isCopied = isWrite ? writeGuarded(device, host, size) : readGuarded(host, device, size);
    return isCopied || refuse("nothing is allocated there");
  }

  const CurrentDevice current(home->device);
  Stream stream = chipstar::ownStream();
  if (stream == nullptr) return refuse("chipStar gives hipx no stream");
  hipError_t status = isWrite
                          ? real<api::hipMemcpyAsync>()(device, host, size, hipMemcpyHostToDevice, stream)
                          : real<api::hipMemcpyAsync>()(host, device, size, hipMemcpyDeviceToHost, stream);
  if (status == hipSuccess) status = real<api::hipStreamSynchronize>()(stream);
  return status == hipSuccess || refuse(real<api::hipGetErrorName>()(status));
}

}  // namespace

bool readDeviceMemory(void* to, uint64_t address, uint64_t size, Caches) {
  return transfer(to, address, size, false);
}

bool writeDeviceMemory(uint64_t address, const void* from, uint64_t size) {
  return transfer(const_cast<void*>(from), address, size, true);
}

}  // namespace hipx::gpu

// HIP is not asked, since the library may be one that chipStar calls with its lock held.
bool hipx::hooks::isOnDevice(const void* pointer) {
  const auto home = gpu::trackedAllocationAt(reinterpret_cast<uint64_t>(pointer));
  return home && !home->isOnHost();
}
