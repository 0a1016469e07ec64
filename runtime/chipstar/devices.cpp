#include "chipstar/devices.h"

#include <hipx/abi/device.h>

#include <cstdlib>
#include <hipx/generated/api.hpp>
#include <set>

#include "chipstar/activity.h"
#include "chipstar/modules.h"
#include "chipstar/streams.h"
#include "common/exception_barrier.h"
#include "common/guarded.h"
#include "common/immortal.h"
#include "gpu/devices/devices.h"
#include "hooks/call/last_error.h"
#include "hooks/handles.h"
#include "hooks/listeners.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using Devices = std::deque<Device>;
std::atomic<const Devices*> known{nullptr};

}  // namespace

const Devices& devices() { return known != nullptr ? *known : immortal<Devices>(); }

const Device* deviceWithOrdinal(int32_t hipOrdinal) {
  return static_cast<size_t>(hipOrdinal) < devices().size() ? &devices()[hipOrdinal] : nullptr;
}

// There is no driver's topology, so nothing has a node in it.
const Device* firstCpu() { return nullptr; }

void learnHipOrdinals() {
  if (known != nullptr) return;
  const hooks::HiddenCalls hidden;
  int count = 0;
  (void)hooks::real<api::hipGetDeviceCount>()(&count);
  auto* found = new Devices(count);
  for (int ordinal = 0; ordinal < count; ordinal++) {
    Device& device = (*found)[ordinal];
    device.isGpu = true;
    device.node = UINT32_MAX;
    device.architecture = chipstar::kTarget;
    device.hipOrdinal = ordinal;
  }
  const Devices* first = nullptr;
  if (!known.compare_exchange_strong(first, found)) delete found;
}

}  // namespace hipx::gpu

namespace hipx::chipstar {
namespace {

// The child of a fork cannot use its parent's devices.
Guarded<std::set<int>> inUse{InChild::Fresh};
hooks::Listeners shutdownListeners;

int noteUseInCall(hipx_call* call, const hipx_site*) {
  const detail::Preserved preserved(*call->thread);
  if (gpu::succeeded(call)) noteDeviceUse();
  return 0;
}

}  // namespace

void noteDeviceUse() {
  const int device = gpu::deviceOf(nullptr);
  if (device < 0 || !inUse.lock()->insert(device).second) return;
  // Registered this late, it runs before the exit handlers that take chipStar and its driver apart.
  std::atexit([] { survives(endDeviceUse); });
}

void endDeviceUse() {
  const std::set<int> used = *inUse.lock();
  if (used.empty()) return;
  hooks::locateLastError(hooks::currentThread());
  const hooks::HiddenCalls hidden;
  for (const int device : used) {
    shutdownListeners.forEach([&](void*, auto deliver) {
      hipx_device_event event{sizeof event, device, 0, kTarget, 0, 0};
      deliver(&event);
    });
  }
  finishActivity();
  releaseOwnStreams();
  inUse.lock()->clear();
}

}  // namespace hipx::chipstar

hipx_handle hipx_on_shutdown(const hipx_listener* listener) {
  using namespace hipx;
  if (!hooks::isWhole(listener)) return 0;
  [[maybe_unused]] static const bool isTracking = [] {
    for (const auto meaning : {gpu::Meaning::Alloc, gpu::Meaning::Launch, gpu::Meaning::Copy})
      hooks::track<nullptr, chipstar::noteUseInCall>(gpu::functionsThat(meaning));
    return true;
  }();
  return chipstar::shutdownListeners.add(*listener);
}
