#include "gpu/devices/devices.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <hipx/generated/api.hpp>
#include <vector>

#include "gpu/devices/driver_nodes.h"
#include "gpu/devices/lifecycle.h"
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
  if (device.isGpu) {
    constexpr int kDriverId = 0xa112;  // which ROCr 5.2 lacks
    device.node = sysfsNodeOf({device.node, infoOf<uint32_t>(agent, kDriverId),
                               infoOf<uint32_t>(agent, HSA_AMD_AGENT_INFO_DOMAIN),
                               infoOf<uint32_t>(agent, HSA_AMD_AGENT_INFO_BDFID)});
  }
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
const Device* findByBusId(int ordinal, const std::vector<const Device*>& taken) {
  char text[32] = {};
  unsigned domain = 0, bus = 0, slot = 0, function = 0;
  if (real<api::hipDeviceGetPCIBusId>()(text, sizeof text, ordinal) != hipSuccess) return nullptr;
  // NOLINTNEXTLINE(cert-err34-c): the count of fields is checked
  if (std::sscanf(text, "%x:%x:%x.%x", &domain, &bus, &slot, &function) != 4) return nullptr;
  for (const uint32_t mask : {0xffffU, 0xfff8U}) {
    const Device* device = findDevice([&](const Device& each) {
      const auto location = infoOf<uint32_t>(each.agent, HSA_AMD_AGENT_INFO_BDFID);
      return each.isGpu && std::count(taken.begin(), taken.end(), &each) == 0 &&
             infoOf<uint32_t>(each.agent, HSA_AMD_AGENT_INFO_DOMAIN) == domain &&
             ((location ^ (bus << 8 | slot << 3 | function)) & mask) == 0;
    });
    if (device != nullptr) return device;
  }
  return nullptr;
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
  // Threads that race here store the same, as none looks at what another has stored.
  std::vector<const Device*> byOrdinal;
  for (int ordinal = 0; ordinal < count; ordinal++) {
    if (const Device* device = byOrdinal.emplace_back(findByBusId(ordinal, byOrdinal)))
      device->hipOrdinal = ordinal;
  }
  topology().hasOrdinals = true;
}

}  // namespace hipx::gpu
