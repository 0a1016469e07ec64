#include "gpu/activity/record.h"

#include <algorithm>

#include "common/boot_time.h"
#include "common/exception_barrier.h"
#include "gpu/activity/delivery.h"

namespace hipx::gpu {
namespace {

// An end that the call did not name is the GPU that did the work, or else the host.
void settleEnd(const Device* gpu, bool isOnDevice, int32_t& agent, int32_t& ordinal) {
  if (agent >= 0) return;
  const Device* named = isOnDevice ? deviceWithOrdinal(ordinal) : firstCpu();
  setPlace(named != nullptr ? named : gpu, agent, ordinal);
}

}  // namespace

ActivityRecord::~ActivityRecord() {
  if (piecesLeft != 0) {
    noteLostActivity();
    return;
  }
  if (!hasPieces) {
    if (callEnd == 0) return;
    start = submitted;
    end = callEnd;
    flags |= HIPX_ACTIVITY_ON_HOST;
  }
  setPlace(gpu, agent, device);
  if (kind == HIPX_ACTIVITY_COPY) settleEnd(gpu, (direction & 2) != 0, source_agent, source_device);
  if (kind != HIPX_ACTIVITY_KERNEL)
    settleEnd(gpu, (direction & 1) != 0, destination_agent, destination_device);
  counters = counterValues.data();
  counter_count = counterValues.size();
  if (!survives([this] { deliverActivity(std::move(*this)); })) noteLostActivity();
}

std::shared_ptr<ActivityRecord> ActivityRecord::open(hipx_activity_kind kind, const Submitter& submitter,
                                                     OutstandingWork outstanding) {
  auto record = std::make_shared<ActivityRecord>();
  record->kind = kind;
  if (submitter.isPaused) record->flags = HIPX_ACTIVITY_PAUSED;
  record->name = record->mangled_name = submitter.function != nullptr ? submitter.function->hook_name : "";
  record->annotationText = submitter.annotation;
  record->annotation = submitter.annotation != nullptr ? submitter.annotation->c_str() : "";
  record->call_id = submitter.callId;
  record->libraryCall = submitter.libraryCall;
  if (const LibraryCall* call = submitter.libraryCall.get()) {
    record->library_function = call->function;
    record->library_call_id = call->id;
    record->library_arguments = call->arguments.data();
  }
  record->thread = submitter.thread;
  record->setStream(submitter.stream);
  record->submitted = submitter.time;
  record->device = record->source_device = record->destination_device = kNoOrdinal;
  record->agent = record->source_agent = record->destination_agent = -1;
  record->outstanding = outstanding ? std::move(outstanding) : OutstandingWork::begin();
  return record;
}

// Only the timing thread calls this. HSA interpolates the GPU's clock, so its times can be a little off.
void ActivityRecord::endPiece(const DeviceTimes& times) {
  const uint64_t now = bootTime();
  const uint64_t duration = std::min(times.end > times.start ? times.end - times.start : 0, now - submitted);
  const uint64_t pieceStart = std::clamp(times.start, submitted, now - duration);
  if (pieceStart != times.start || pieceStart + duration != times.end) flags |= HIPX_ACTIVITY_TIME_CORRECTED;
  start = end == 0 ? pieceStart : std::min(start, pieceStart);
  end = std::max(end, pieceStart + duration);
  piecesLeft--;
}

}  // namespace hipx::gpu
