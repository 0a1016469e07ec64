#include "gpu/calls/allocations.h"

#include <deque>
#include <hipx/generated/api.hpp>
#include <map>

#include "common/guarded.h"
#include "common/polling.h"
#include "gpu/calls/device_memory.h"
#include "gpu/calls/operations.h"
#include "gpu/devices/devices.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;

struct Entry : Allocation {
  // HIP still knows memory that has gone back to a pool, so it must not be asked about it.
  bool isPooled = false;

  // Of a mapped piece: a bit for each device that has the access, and the highest for the host.
  uint64_t readers = 0;
  uint64_t writers = 0;
  uint32_t uses = 0;  // by PieceInUse
  bool isBeingUnmapped = false;

  uint64_t hostAddress = 0;  // of an alias
};
constexpr int kHostBit = 63;
constexpr size_t kFreedKept = 1024;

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

  // Those that start within the range.
  template <class Visit>
  void forEachIn(uint64_t address, uint64_t size, Visit visit) {
    for (auto each = lower_bound(address); each != end() && each->first - address < size; ++each)
      visit(each->second);
  }

  void put(uint64_t start, uint64_t end) {
    if (start < end) (*this)[start] = {{start, end - start, 0, -1, MemoryKind::Mapped}};
  }

  // Unlike drop, it keeps what lies outside the range.
  void cut(uint64_t address, uint64_t size) {
    const Entry* first = at(address);
    const Entry* last = at(address + size - 1);
    const uint64_t start = first != nullptr ? first->address : address;
    const uint64_t end = last != nullptr ? last->address + last->size : 0;
    drop(address, size);
    put(start, address);
    put(address + size, end);
  }
};

struct Tracked {
  Ranges ranges;
  std::map<uint64_t, Allocation> arrays;
  uint64_t lastId = 0;
  uint64_t epoch = std::chrono::steady_clock::now().time_since_epoch().count();
  Ranges reservations;
  Ranges aliases;                // the GPU's addresses for memory that is, or once was, registered
  Ranges joined;                 // what `join` has found since the mappings last changed
  std::deque<Allocation> freed;  // the latest first

  const Entry& join(const Entry& piece) {
    if (piece.kind != MemoryKind::Mapped || piece.readers == 0) return piece;
    if (const Entry* known = joined.at(piece.address)) return *known;
    const auto neighbourAt = [&](uint64_t address) {
      const Entry* other = ranges.at(address);
      const bool belongs = other != nullptr && other->readers != 0 &&
                           reservations.at(address) == reservations.at(piece.address);
      return belongs ? other : nullptr;
    };
    Entry whole = piece;
    while (const Entry* before = neighbourAt(whole.address - 1)) whole = *before;
    while (const Entry* after = neighbourAt(whole.address + whole.size)) whole.size += after->size;
    return joined[whole.address] = whole;
  }
};
Guarded<Tracked> allocations;

std::optional<Allocation> ifLive(const Entry* entry) {
  return entry != nullptr && !entry->isPooled ? std::optional<Allocation>(*entry) : std::nullopt;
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
  // For some memory that it has not allocated itself, HIP gives a stand-in that spans every address.
  constexpr size_t kAddressSpace = size_t{1} << 56;
  if (size >= kAddressSpace) return {};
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

// 0 if the GPU uses the host's address. Not every release of HIP knows an alias when it is asked about one.
uint64_t aliasOf(const Allocation& registered) {
  const hooks::HiddenCalls hidden;
  void *host = reinterpret_cast<void*>(registered.address), *alias = nullptr;
  const bool isKnown = real<api::hipHostGetDevicePointer>()(&alias, host, 0) == hipSuccess;
  return isKnown && alias != host ? reinterpret_cast<uint64_t>(alias) : 0;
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
  const uint64_t alias = entry.kind == MemoryKind::Registered ? aliasOf(entry) : 0;
  const auto tracked = allocations.lock();
  entry.id = ++tracked->lastId;
  tracked->epoch++;
  if (alias != 0) {
    tracked->aliases.drop(alias, entry.size);
    Entry& second = tracked->aliases[alias] = entry;
    second.hostAddress = std::exchange(second.address, alias);
  }
  if (entry.kind == MemoryKind::Array) {
    tracked->arrays[entry.address] = entry;
  } else {
    tracked->ranges.drop(entry.address, entry.size);
    tracked->ranges[entry.address] = entry;
    tracked->joined.drop(entry.address, entry.size);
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

int beforeUnmap(hipx_call* call, const hipx_site*) {
  const detail::Preserved preserved(*call->thread);
  const auto& args = hooks::argumentsOf<api::hipMemUnmap>(call);
  const auto areUnused = [&] {
    uint32_t uses = 0;
    allocations.lock()->ranges.forEachIn(reinterpret_cast<uint64_t>(args.ptr), args.size, [&](Entry& piece) {
      piece.isBeingUnmapped = true;
      uses += piece.uses;
    });
    return uses == 0;
  };
  pollUntil(areUnused, std::chrono::seconds(10));
  return 0;
}

// If the call has failed, the pieces are still there.
int afterUnmap(hipx_call* call, const hipx_site*) {
  const auto& [address, size] = hooks::argumentsOf<api::hipMemUnmap>(call);
  if (succeeded(call)) return 0;
  allocations.lock()->ranges.forEachIn(reinterpret_cast<uint64_t>(address), size,
                                       [](Entry& piece) { piece.isBeingUnmapped = false; });
  return 0;
}

int afterSetAccess(hipx_call* call, const hipx_site*) {
  if (!succeeded(call)) return 0;
  const auto& [address, size, descriptions, count] = hooks::argumentsOf<api::hipMemSetAccess>(call);
  const auto tracked = allocations.lock();
  tracked->joined.clear();
  for (const hipMemAccessDesc* each = descriptions; each != descriptions + count; each++) {
    const bool isDevice = each->location.type == hipMemLocationTypeDevice;
    const uint64_t bit = uint64_t{1} << (isDevice ? each->location.id % kHostBit : kHostBit);
    tracked->ranges.forEachIn(reinterpret_cast<uint64_t>(address), size, [&](Entry& piece) {
      if (piece.kind != MemoryKind::Mapped) return;
      piece.readers = (piece.readers & ~bit) | (each->flags != hipMemAccessFlagsProtNone ? bit : 0);
      piece.writers = (piece.writers & ~bit) | (each->flags == hipMemAccessFlagsProtReadWrite ? bit : 0);
    });
  }
  return 0;
}

// Two reservations that meet by chance stay apart. One that the program has placed beside another extends it.
int afterReserve(hipx_call* call, const hipx_site*) {
  if (!succeeded(call)) return 0;
  const auto& [reserved, size, alignment, wanted, flags] =
      hooks::argumentsOf<api::hipMemAddressReserve>(call);
  const auto address = reinterpret_cast<uint64_t>(*reserved);
  const auto tracked = allocations.lock();
  Ranges& reservations = tracked->reservations;
  reservations.cut(address, size);
  const Entry* before = *reserved == wanted ? reservations.at(address - 1) : nullptr;
  const Entry* after = *reserved == wanted ? reservations.at(address + size) : nullptr;
  const uint64_t start = before != nullptr ? before->address : address;
  const uint64_t end = after != nullptr ? after->address + after->size : address + size;
  reservations.drop(start, end - start);
  reservations.put(start, end);
  return 0;
}

// Before the call, since afterwards another thread may be given the same addresses.
int beforeAddressFree(hipx_call* call, const hipx_site*) {
  const auto& [pointer, size] = hooks::argumentsOf<api::hipMemAddressFree>(call);
  const auto address = reinterpret_cast<uint64_t>(pointer);
  if (size != 0 && address + size > address) allocations.lock()->reservations.cut(address, size);
  return 0;
}

int afterFree(hipx_call* call, const hipx_site* site) {
  if (!succeeded(call)) return 0;
  const Operands operands(hooks::functionOf(*site), call);
  const uint64_t address = operands.get(Role::Address);
  const uint64_t lastId = lastIdBefore(call);
  const auto tracked = allocations.lock();
  tracked->epoch++;
  if (const auto array = tracked->arrays.find(address); array != tracked->arrays.end()) {
    if (array->second.id <= lastId) tracked->arrays.erase(array);
  }
  const auto end = tracked->ranges.lower_bound(address + operands.get(Role::Size, 1));
  for (auto each = tracked->ranges.lower_bound(address); each != tracked->ranges.end() && each != end;) {
    const bool isFreed = each->second.id <= lastId;
    if (isFreed && !std::exchange(each->second.isPooled, true)) tracked->freed.push_front(each->second);
    if (tracked->freed.size() > kFreedKept) tracked->freed.pop_back();
    if (each->second.kind == MemoryKind::Mapped) tracked->joined.clear();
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
  allocations.lock()->joined.clear();
  allocations.lock()->epoch++;
  return 0;
}

void forgetAll() {
  const auto tracked = allocations.lock();
  *tracked = {{}, {}, tracked->lastId, tracked->epoch + 1, {}, {}, {}, {}};
}

}  // namespace

void trackAllocations() {
  [[maybe_unused]] static const bool isTracking = [] {
    hooks::track<nullptr, noteAllocation>(functionsThat(Meaning::Alloc));
    hooks::track<beforeFree, afterFree>(functionsThat(Meaning::Free));
    hooks::track<beforeUnmap, afterUnmap>({hooks::indexOf(api::hipMemUnmap::name)});
    hooks::track<nullptr, afterSetAccess>({hooks::indexOf(api::hipMemSetAccess::name)});
    hooks::track<nullptr, afterReserve>({hooks::indexOf(api::hipMemAddressReserve::name)});
    hooks::track<beforeAddressFree, nullptr>({hooks::indexOf(api::hipMemAddressFree::name)});
    hooks::track<nullptr, afterReset>({hooks::indexOf(api::hipDeviceReset::name)});
    hooks::aroundRest(forgetAll);
    return true;
  }();
}

std::optional<Allocation> trackedAllocationAt(uint64_t address) {
  const auto tracked = allocations.lock();
  const Entry* entry = tracked->ranges.at(address);
  return ifLive(entry != nullptr ? &tracked->join(*entry) : nullptr);
}

uint64_t allocationEpoch() { return allocations.lock()->epoch; }

std::optional<Allocation> allocationAsMade(uint64_t address) {
  return ifLive(allocations.lock()->ranges.at(address));
}

std::optional<Allocation> allocationAt(uint64_t address) {
  {
    const auto tracked = allocations.lock();
    if (const Entry* entry = tracked->ranges.at(address)) return ifLive(&tracked->join(*entry));
    const Entry* alias = tracked->aliases.at(address);
    const Entry* registered = alias != nullptr ? tracked->ranges.at(alias->hostAddress) : nullptr;
    if (registered != nullptr && registered->id == alias->id)
      return Allocation{alias->address, alias->size, 0, alias->device, MemoryKind::Registered};
    // HIP may take the whole of a reservation for an allocation.
    if (tracked->reservations.at(address) != nullptr) return {};
  }
  return askHip(address);
}

std::optional<Allocation> trackedAllocationNear(uint64_t address) {
  const auto tracked = allocations.lock();
  const Entry* nearest = nullptr;
  for (const auto& [start, entry] : tracked->ranges) {
    if (!entry.isPooled && (nearest == nullptr || entry.distanceTo(address) < nearest->distanceTo(address)))
      nearest = &entry;
  }
  return ifLive(nearest != nullptr ? &tracked->join(*nearest) : nullptr);
}

std::optional<Allocation> lastFreedAt(uint64_t address) {
  const auto tracked = allocations.lock();
  for (const Allocation& each : tracked->freed) {
    if (each.distanceTo(address) == 0) return each;
  }
  return {};
}

std::optional<Allocation> arrayWithHandle(uint64_t handle) {
  const auto tracked = allocations.lock();
  const auto array = tracked->arrays.find(handle);
  return array != tracked->arrays.end() ? std::optional(array->second) : std::nullopt;
}

PieceInUse::PieceInUse(uint64_t address, bool isWrite) {
  const auto tracked = allocations.lock();
  const Entry* piece = tracked->ranges.at(address);
  const uint64_t allowed = piece == nullptr || piece->isBeingUnmapped ? 0
                           : isWrite                                  ? piece->writers
                                                                      : piece->readers;
  if (allowed == 0) return;
  const int bit = piece->device >= 0 && (allowed >> piece->device % kHostBit & 1) != 0
                      ? piece->device
                      : __builtin_ctzll(allowed);
  start = piece->address;
  end = start + piece->size;
  device = bit == kHostBit ? -1 : bit;
  tracked->ranges[start].uses++;
}

PieceInUse::~PieceInUse() {
  if (end != 0)
    allocations.lock()->ranges.forEachIn(start, 1,
                                         [](Entry& piece) { piece.uses -= piece.uses != 0 ? 1 : 0; });
}

}  // namespace hipx::gpu

void hipx_reservation_at(uint64_t address, hipx_allocation* reservation) {
  using namespace hipx::gpu;
  *reservation = toAbi(ifLive(allocations.lock()->reservations.at(address)).value_or(Allocation{}));
}

void hipx_first_mapped_in(uint64_t address, uint64_t size, hipx_allocation* allocation) {
  using namespace hipx::gpu;
  *allocation = toAbi({});
  const auto tracked = allocations.lock();
  for (auto each = tracked->ranges.lower_bound(address);
       each != tracked->ranges.end() && each->first - address < size; ++each) {
    if (each->second.readers == 0) continue;
    *allocation = toAbi(tracked->join(each->second));
    return;
  }
}

void hipx_allocation_at(uint64_t address, hipx_allocation* allocation) {
  *allocation = hipx::gpu::toAbi(hipx::gpu::allocationAt(address).value_or(hipx::gpu::Allocation{}));
}

int hipx_device_read(void* to, uint64_t address, uint64_t size) {
  return hipx::gpu::readDeviceMemory(to, address, size) ? 0 : -1;
}

int hipx_device_write(uint64_t address, const void* from, uint64_t size) {
  return hipx::gpu::writeDeviceMemory(address, from, size) ? 0 : -1;
}
