#include "gpu/activity/faults.h"

#include <hipx/generated/api.hpp>

#include "common/page.h"
#include "generated/release.h"
#include "gpu/activity/delivery.h"
#include "gpu/devices/lifecycle.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using Register = api::hsa_amd_register_system_event_handler;

std::atomic<bool> isWatching{false};

// From HIP 7 on, every call of HIP fails once a GPU has faulted. HSA still knows what lies in a GPU's memory.
std::optional<Allocation> olderAllocationAt(uint64_t address) {
  if constexpr (release::kHipMajor < 7) return allocationAt(address);
  hsa_amd_pointer_info_t info{};
  info.size = sizeof info;
  hooks::real<api::hsa_amd_pointer_info>()(reinterpret_cast<void*>(address), &info, nullptr, nullptr,
                                           nullptr);
  const Device* owner = info.type == HSA_EXT_POINTER_TYPE_HSA ? deviceOf(info.agentOwner) : nullptr;
  if (owner == nullptr || !owner->isGpu) return {};
  return Allocation{reinterpret_cast<uint64_t>(info.agentBaseAddress), info.sizeInBytes, 0, owner->hipOrdinal,
                    MemoryKind::Device};
}

// HIP can only be asked about one address. It packs small allocations into blocks, each at the start of a
// page.
std::optional<Allocation> searchHip(uint64_t address, uint64_t within) {
  constexpr uint64_t kBlock = 2 << 20, kFarthest = uint64_t{1} << 30;
  for (uint64_t away = 0; away < std::min(within, kFarthest);
       away += away < 2 * kBlock ? kPageBytes : kBlock) {
    for (const uint64_t near : {address - away, address + away}) {
      if (const auto found = olderAllocationAt(near / kPageBytes * kPageBytes)) return found;
    }
  }
  return {};
}

void findNearest(Fault& fault) {
  const auto distanceTo = [&](const std::optional<Allocation>& allocation) {
    return allocation ? allocation->distanceTo(fault.address) : UINT64_MAX;
  };
  fault.nearest = trackedAllocationNear(fault.address);
  if (!attach::isSeenFromStart(attach::Library::Hip)) {
    const auto older = searchHip(fault.address, distanceTo(fault.nearest));
    if (distanceTo(older) < distanceTo(fault.nearest)) fault.nearest = older;
  }
  const auto freed = lastFreedAt(fault.address);
  fault.wasFreed = freed && distanceTo(fault.nearest) != 0;
  if (fault.wasFreed) fault.nearest = freed;
}

// Any other result would tell ROCr that the fault has been dealt with.
hsa_status_t onSystemEvent(const hsa_amd_event_t* event, void*) {
  if (event->event_type != HSA_AMD_GPU_MEMORY_FAULT_EVENT || faultListeners.empty()) return HSA_STATUS_ERROR;
  survives([&] {
    const hooks::HiddenCalls hidden;
    const Device* device = deviceOf(event->memory_fault.agent);
    Fault fault{event->memory_fault.virtual_address,
                device != nullptr ? device->hipOrdinal.load() : kNoOrdinal,
                event->memory_fault.fault_reason_mask,
                {},
                false};
    findNearest(fault);
    faultListeners.notify(&fault);
  });
  OutstandingWork::awaitWhatHasEnded();
  return HSA_STATUS_ERROR;
}

// ROCr calls handlers in order, and that of a later HIP may abort.
hsa_status_t registerAfterOwn(hsa_amd_system_event_callback_t callback, void* data) {
  watchForFaults();
  return hooks::real<Register>()(callback, data);
}

}  // namespace

void followFaults() {
  hooks::wrapReal<Register>(registerAfterOwn);
  onHsaPhase(HsaPhase::ShutDown, [] { isWatching = false; });
}

void watchForFaults() {
  if (isWatching.load(std::memory_order_relaxed) || isWatching.exchange(true)) return;
  isWatching = hooks::real<Register>()(onSystemEvent, nullptr) == HSA_STATUS_SUCCESS;
}

}  // namespace hipx::gpu
