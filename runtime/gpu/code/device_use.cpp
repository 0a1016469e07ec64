#include "gpu/code/device_use.h"

#include <hipx/abi/device.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <hipx/generated/api.hpp>
#include <set>
#include <utility>

#include "common/guarded.h"
#include "common/messages.h"
#include "gpu/calls/device_memory.h"
#include "gpu/code/trap_handler.h"
#include "gpu/devices/lifecycle.h"
#include "gpu/kernels/loaded_code.h"
#include "hooks/handles.h"
#include "hooks/listeners.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

// A listener's context: the GPUs that it has been told of. A restart of HSA makes new Device records.
using Announced = std::set<const Device*>;

// The child of a fork cannot use its parent's GPUs. The lock also guards each listener's Announced.
Guarded<std::vector<const Device*>> inUse{InChild::Fresh};

// Held while listeners set a GPU up. They may make queues themselves.
Guarded<std::recursive_mutex> settingUp{InChild::Fresh};

hooks::Listeners readyListeners;
hooks::Listeners shutdownListeners;

hipx_device_event eventFor(const Device& device) {
  const TrapHandler runtimes = runtimeTrapHandler(device);
  return {sizeof(hipx_device_event),   gpuIndexOf(device.agent), device.agent.handle,
          device.architecture.c_str(), runtimes.entry,           runtimes.memory};
}

std::vector<const Device*> devicesInUse() { return *inUse.lock(); }

// Only to the listener with the context `only`, if that is given.
void announceReady(const Device& device, const void* only = nullptr) {
  readyListeners.forEach([&](void* announced, auto deliver) {
    if (only != nullptr && announced != only) return;
    if (const auto lock = inUse.lock(); !static_cast<Announced*>(announced)->insert(&device).second) return;
    hipx_device_event event = eventFor(device);
    deliver(&event);
  });
}

void announceShutdown() {
  for (const Device* device : shutdownListeners.empty() ? std::vector<const Device*>() : devicesInUse()) {
    shutdownListeners.forEach([&](void*, auto deliver) {
      hipx_device_event event = eventFor(*device);
      deliver(&event);
    });
  }
  inUse.lock()->clear();
}

// Later releases of ROCr copy with the help of a static that their first copy makes. `exit` destroys it
// before it runs any handler that was registered earlier, and ROCr then aborts.
void allowCopiesAtExit(const Device& device) {
  static std::atomic<bool> isAllowed{HIP_VERSION_MAJOR < 6};
  if (isAllowed.exchange(true)) return;
  warmUpCopies(device);
  atexit(announceShutdown);
}

bool isFirstUse(const Device& device) {
  const auto used = inUse.lock();
  if (std::find(used->begin(), used->end(), &device) != used->end()) return false;
  used->push_back(&device);
  static bool watchesExit = false;
  // Registered this late, it runs before the exit handlers that take HIP and the program's code apart.
  if (!std::exchange(watchesExit, true)) atexit(announceShutdown);
  return true;
}

int beforeQueueCreate(hipx_call* call, const hipx_site*) {
  noteDeviceUse(hooks::argumentsOf<api::hsa_queue_create>(call).agent);
  return 0;
}

}  // namespace

void noteDeviceUse(hsa_agent_t agent) {
  const Device* device = deviceOf(agent);
  if (device == nullptr || !device->isGpu) return;
  const std::lock_guard lock(settingUp.withoutLock());
  if (!isFirstUse(*device)) return;
  if (!shutdownListeners.empty()) allowCopiesAtExit(*device);
  announceReady(*device);
}

int32_t gpuIndexOf(hsa_agent_t agent) {
  int32_t index = 0;
  for (const Device& device : devices()) {
    if (device.isGpu && device.agent.handle == agent.handle) return index;
    if (device.isGpu) index++;
  }
  return -1;
}

const Device* requireGpu(uint64_t agent) {
  const Device* device = deviceOf({agent});
  if (device != nullptr && device->isGpu) return device;
  fail("this GPU cannot be used any more, as HSA has shut down");
  return nullptr;
}

void followDeviceUse() {
  hooks::track<beforeQueueCreate, nullptr>({hooks::indexOf(api::hsa_queue_create::name)});
  onHsaPhase(HsaPhase::LastUse, announceShutdown);
  for (const hsa_executable_t earlier : loadedExecutables()) {
    for (const LoadedCode& code : loadedCodeOf(earlier)) noteDeviceUse(code.agent);
  }
}

}  // namespace hipx::gpu

using namespace hipx::gpu;

hipx_handle hipx_on_device_ready(const hipx_listener* listener) {
  if (!hipx::hooks::isWhole(listener)) return 0;
  learnRuntimeTrapHandlers();
  const auto announced = std::make_shared<Announced>();
  const hipx_handle handle = readyListeners.add(*listener, announced);
  for (const Device* device : devicesInUse()) announceReady(*device, announced.get());
  return handle;
}

hipx_handle hipx_on_shutdown(const hipx_listener* listener) {
  if (!hipx::hooks::isWhole(listener)) return 0;
  const hipx_handle handle = shutdownListeners.add(*listener);
  if (const auto used = devicesInUse(); !used.empty()) allowCopiesAtExit(*used.front());
  return handle;
}
