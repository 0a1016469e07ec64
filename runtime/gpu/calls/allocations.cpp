#include "gpu/calls/allocations.h"

#include <hipx/generated/api.hpp>
#include <map>

#include "common/guarded.h"
#include "gpu/calls/operations.h"
#include "gpu/devices/devices.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;

struct Entry : Allocation {
  // HIP still knows memory that has gone back to a pool, so it must not be asked about it.
  bool isPooled = false;
};

// Ranges never overlap.
struct Ranges : std::map<uint64_t, Entry> {
  const Entry* at(uint64_t address) const {
    auto after = upper_bound(address);
    if (after == begin()) return nullptr;
    const Entry& entry = (--after)->second;
    return address - entry.address < entry.size ? &entry : nullptr;
  }

  void drop(uint64_t address, uint64_t size) {
    const Entry* first = at(address);
    erase(lower_bound(first != nullptr ? first->address : address), lower_bound(address + size));
  }
};

struct Tracked {
  Ranges ranges;
  std::map<uint64_t, Allocation> arrays;
  uint64_t lastId = 0;
};
Guarded<Tracked> allocations;

std::optional<Entry> entryAt(uint64_t address) {
  const auto tracked = allocations.lock();
  const Entry* entry = tracked->ranges.at(address);
  return entry != nullptr ? std::optional(*entry) : std::nullopt;
}

std::optional<Allocation> askHip(uint64_t address) {
  if (address == 0 || real<api::hipPointerGetAttributes>() == nullptr) return {};
  const hooks::HiddenCalls hidden;
  auto* pointer = reinterpret_cast<void*>(address);
  void* base = nullptr;
  size_t size = 0;
  hipPointerAttribute_t attributes{};
  if (real<api::hipMemGetAddressRange>()(&base, &size, pointer) != hipSuccess ||
      real<api::hipPointerGetAttributes>()(&attributes, pointer) != hipSuccess) {
    return {};
  }
#if HIP_VERSION_MAJOR >= 6
  const bool isOnHost = attributes.type == hipMemoryTypeHost;
#else
  const bool isOnHost = attributes.memoryType == hipMemoryTypeHost;
#endif
  Allocation found{reinterpret_cast<uint64_t>(base), size, 0, attributes.device, MemoryKind::Device};
  if (isOnHost) found.kind = MemoryKind::Pinned;
  if (attributes.isManaged != 0) found.kind = MemoryKind::Managed;
  // Registered memory has a second address on the device, which is the one that HIP gives.
  if (address - found.address >= size) {
    found.address += address - reinterpret_cast<uint64_t>(attributes.devicePointer);
    found.kind = MemoryKind::Registered;
  }
  return address - found.address < size ? std::optional(found) : std::nullopt;
}

int noteAllocation(hipx_call* call, const hipx_site* site) {
  if (!succeeded(call)) return 0;
  Entry entry{describeAllocation(Operands(hooks::functionOf(*site), call))};
  if (entry.address == 0) return 0;
  learnHipOrdinals();  // for copies from where HIP cannot be asked
  if (entry.kind == MemoryKind::Mapped || entry.kind == MemoryKind::Imported) {
    const std::optional<Allocation> known = askHip(entry.address);
    if (known) entry.device = known->device;
    if (known && entry.size == 0) entry.size = known->size;
  }
  const auto tracked = allocations.lock();
  entry.id = ++tracked->lastId;
  if (entry.kind == MemoryKind::Array) {
    tracked->arrays[entry.address] = entry;
  } else {
    tracked->ranges.drop(entry.address, entry.size);
    tracked->ranges[entry.address] = entry;
  }
  return 0;
}

// Once memory is free another thread may be given its address, and that newer allocation must stay.
uint64_t& lastIdBefore(hipx_call* call) {
  static char key;
  return *static_cast<uint64_t*>(hipx_call_state(call, &key, sizeof(uint64_t)));
}

int beforeFree(hipx_call* call, const hipx_site*) {
  uint64_t& lastId = lastIdBefore(call);
  lastId = allocations.lock()->lastId;
  return 0;
}

int afterFree(hipx_call* call, const hipx_site* site) {
  if (!succeeded(call)) return 0;
  const Operands operands(hooks::functionOf(*site), call);
  const uint64_t address = operands.get(Role::Address);
  const uint64_t lastId = lastIdBefore(call);
  const auto tracked = allocations.lock();
  if (const auto array = tracked->arrays.find(address); array != tracked->arrays.end()) {
    if (array->second.id <= lastId) tracked->arrays.erase(array);
  }
  const auto end = tracked->ranges.lower_bound(address + operands.get(Role::Size, 1));
  for (auto each = tracked->ranges.lower_bound(address); each != tracked->ranges.end() && each != end;) {
    const bool isFreed = each->second.id <= lastId;
    if (isFreed) each->second.isPooled = true;
    each = isFreed && !operands.traits().isAsync && !each->second.isStreamOrdered
               ? tracked->ranges.erase(each)
               : std::next(each);
  }
  return 0;
}

int afterReset(hipx_call* call, const hipx_site*) {
  if (!succeeded(call)) return 0;
  const int device = deviceOf(nullptr);
  std::vector<uint64_t> candidates;
  {
    const auto tracked = allocations.lock();
    for (const auto& [address, entry] : tracked->ranges) {
      if (entry.device == device) candidates.push_back(address);
    }
  }
  // Releases differ in what a reset frees.
  for (const uint64_t address : candidates) {
    if (!askHip(address)) allocations.lock()->ranges.erase(address);
  }
  return 0;
}

}  // namespace

void trackAllocations() {
  [[maybe_unused]] static const bool isTracking = [] {
    hooks::track<nullptr, noteAllocation>(functionsThat(Meaning::Alloc));
    hooks::track<beforeFree, afterFree>(functionsThat(Meaning::Free));
    hooks::track<nullptr, afterReset>({hooks::indexOf(api::hipDeviceReset::name)});
    return true;
  }();
}

std::optional<Allocation> trackedAllocationAt(uint64_t address) {
  const std::optional<Entry> entry = entryAt(address);
  return entry && !entry->isPooled ? std::optional<Allocation>(*entry) : std::nullopt;
}

std::optional<Allocation> allocationAt(uint64_t address) {
  const std::optional<Entry> entry = entryAt(address);
  if (!entry) return askHip(address);
  return entry->isPooled ? std::nullopt : std::optional<Allocation>(*entry);
}

std::optional<Allocation> arrayWithHandle(uint64_t handle) {
  const auto tracked = allocations.lock();
  const auto array = tracked->arrays.find(handle);
  return array != tracked->arrays.end() ? std::optional(array->second) : std::nullopt;
}

}  // namespace hipx::gpu
