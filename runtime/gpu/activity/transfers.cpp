#include "gpu/activity/transfers.h"

#include "common/boot_time.h"
#include "gpu/activity/delivery.h"
#include "gpu/calls/streams.h"
#include "hooks/call/captures.h"

namespace hipx::gpu {
namespace {

void begin(Submitter& submitter, hipx_call* call, const hooks::Function& function) {
  if (traitsOf(function) == nullptr) return;
  const Meaning meaning = traitsOf(function)->meaning;
  if (meaning != Meaning::Copy && meaning != Meaning::Fill) return;
  const Operands first(function, call);
  const Transfer transfer = describeTransfer(first);
  auto record =
      ActivityRecord::open(meaning == Meaning::Copy ? HIPX_ACTIVITY_COPY : HIPX_ACTIVITY_FILL, submitter, {});
  record->direction = static_cast<uint32_t>(transfer.direction());
  const auto isPageable = [](const Region& host, const Region& other) {
    return host.allocation.kind == MemoryKind::Unknown && !other.allocation.isOnHost();
  };
  const bool hasPageableEnd =
      isPageable(transfer.source, transfer.destination) || isPageable(transfer.destination, transfer.source);
  if (meaning == Meaning::Copy && hasPageableEnd) record->flags |= HIPX_ACTIVITY_PAGEABLE;
  record->bytes = transfer.bytes();
  for (size_t i = 1, count = first.count(); i < count; i++)
    record->bytes += describeTransfer(Operands(function, call, i)).bytes();
  if (!transfer.source.allocation.isOnHost()) record->source_device = transfer.source.allocation.device;
  if (!transfer.destination.allocation.isOnHost())
    record->destination_device = transfer.destination.allocation.device;
  submitter.transfer = std::move(record);
}

// If no piece of the transfer reaches a GPU, HIP did it on the CPU, and the record gets the call's own times.
// One whose pieces hipx could not see has no record.
void finish(const Submitter& submitter, hipx_call* call, const hooks::Function& function) {
  ActivityRecord& record = *submitter.transfer;
  const bool mayBeOnHost = !record.hasPieces && record.bytes != 0 && hooks::hasSucceeded(function, *call);
  if (!mayBeOnHost || submitter.hasUnseenWork || !callsSubmitTheirOwnWork()) return;
  const uint64_t now = bootTime();
  if (isCapturing(submitter.stream.handle)) return;
  record.callEnd = now;
  const Device* none = nullptr;
  record.gpu.compare_exchange_strong(none, deviceWithOrdinal(deviceOf(submitter.stream.handle)));
}

}  // namespace

void followTransfer(Submitter& submitter, hipx_call* call, const hipx_site* site, bool hasReturned) {
  if (hasReturned) {
    if (submitter.transfer != nullptr) finish(submitter, call, hooks::functionOf(*site));
  } else if (!submitter.isHidden && !activityListeners.empty()) {
    awaitRoomForActivity();
    begin(submitter, call, hooks::functionOf(*site));
  }
}

}  // namespace hipx::gpu
