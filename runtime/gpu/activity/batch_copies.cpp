#include "gpu/activity/batch_copies.h"

#include <map>
#include <numeric>

#include "common/exception_barrier.h"
#include "common/gaps.h"
#include "gpu/activity/copies.h"
#include "gpu/activity/delivery.h"
#include "gpu/devices/table_slots.h"

namespace hipx::gpu {
namespace {

// Version 1 of hsa_amd_memory_copy_op_t, which older headers lack.
struct CopyOperation {
  enum Type : uint16_t { kLinear, kBroadcast, kSwap };  // in later types, an address may lead to another

  uint16_t version;
  Type type;
  // If not 0, the destination is a list, and so are source and size unless it is a broadcast.
  uint16_t entries;
  uint16_t trafficClass;
  hsa_signal_t signal;
  const void* source;
  uint64_t agents[2];
  const void* destination;
  uint64_t size;
  uint64_t rest[9];
};
static_assert(sizeof(CopyOperation) == 128);

constexpr uint32_t kSlotOffset = 640;
constexpr const char* kName = "hsa_amd_memory_async_batch_copy";

Displaced<hsa_status_t(const CopyOperation*, uint32_t, uint32_t, const hsa_signal_t*)> copyUntimed;
std::atomic<void (*)()> beforeEach{nullptr};

// A list counts as one copy, between the places of its first entry.
std::optional<CopyEnds> endsOf(const CopyOperation& copy) {
  if (copy.type > CopyOperation::kSwap) return {};
  const auto firstOf = [](const void* list) { return *static_cast<const void* const*>(list); };
  if (copy.entries == 0) return CopyEnds{copy.destination, copy.source, copy.size};
  if (copy.type == CopyOperation::kBroadcast)
    return CopyEnds{firstOf(copy.destination), copy.source, copy.size * copy.entries};
  const auto* sizes = reinterpret_cast<const uint64_t*>(copy.size);
  return CopyEnds{firstOf(copy.destination), firstOf(copy.source),
                  std::accumulate(sizes, sizes + copy.entries, uint64_t{0})};
}

// Operations may share a signal, which each of them decrements. They then share hipx's signal, and its times.
struct TimedBatch {
  std::vector<CopyOperation> operations;  // with hipx's signals
  std::map<uint64_t, TimedCopy> byOwnSignal;
};

TimedBatch timeBatch(const CopyOperation* operations, uint32_t count, bool isHidden) {
  std::map<uint64_t, int> uses;  // by the program's signal
  for (uint32_t i = 0; i < count; i++) {
    if (operations[i].version == 1) {
      uses[operations[i].signal.handle]++;
    } else {
      if (isHidden || activityListeners.empty()) return {};
      currentSubmitter(isHidden)->hasUnseenWork = true;
      reportGap(HIPX_GAP_DEVICE_WORK, "some copies are not seen: %s has a newer format than hipx knows",
                kName);
      return {};
    }
  }
  awaitRoomOutsideHipCalls(isHidden);
  TimedBatch batch{{operations, operations + count}, {}};
  std::map<uint64_t, hsa_signal_t> ownSignals;
  for (const auto& [programs, sharers] : uses) {
    std::optional<TimedCopy> timed = TimedCopy::prepare({programs}, sharers, isHidden);
    const hsa_signal_t own = ownSignals[programs] = timed ? timed->signal() : hsa_signal_t{programs};
    if (timed) batch.byOwnSignal.emplace(own.handle, std::move(*timed));
  }
  for (CopyOperation& each : batch.operations) each.signal = ownSignals[each.signal.handle];
  return batch;
}

hsa_status_t copyTimed(const CopyOperation* operations, uint32_t count, uint32_t dependencyCount,
                       const hsa_signal_t* dependencies) {
  TimedBatch batch;
  survives([&] {
    if (void (*wait)() = beforeEach) wait();
    if (operations != nullptr) batch = timeBatch(operations, count, hooks::currentThread().hidesCalls());
  });
  if (batch.byOwnSignal.empty()) return copyUntimed(operations, count, dependencyCount, dependencies);
  const hsa_status_t status = copyUntimed(batch.operations.data(), count, dependencyCount, dependencies);
  // ROCr may have started a part of a batch that it refuses, so hipx's signals cannot be used again.
  if (status != HSA_STATUS_SUCCESS) return status;

  const hooks::HiddenCalls hidden;
  survives([&] {
    for (const CopyOperation& each : batch.operations) {
      const auto timed = batch.byOwnSignal.find(each.signal.handle);
      if (timed != batch.byOwnSignal.end()) timed->second.addRecord(endsOf(each), kName, 0);
    }
  });
  for (auto& each : batch.byOwnSignal) survives([&] { each.second.follow(); });
  return status;
}

}  // namespace

bool takeBatchCopySlot() { return copyUntimed.takeNewer(kSlotOffset, copyTimed); }

void beforeBatchCopies(void (*wait)()) { beforeEach = wait; }

}  // namespace hipx::gpu
