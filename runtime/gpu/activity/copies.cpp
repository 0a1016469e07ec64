#include "gpu/activity/copies.h"

#include <hipx/generated/api.hpp>

#include "common/gaps.h"
#include "gpu/activity/delivery.h"
#include "gpu/devices/lifecycle.h"
#include "gpu/queues/dispatch_timing.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;
// hsa_amd_memory_async_copy_on_engine has the same arguments, and two more behind them.
using Linear = api::hsa_amd_memory_async_copy;
using Rectangle = api::hsa_amd_memory_async_copy_rect;

std::atomic<bool> areTimestampsOn{false};

CopyEnds endsOf(const Linear::Args& args) { return {args.dst, args.src, args.size}; }

CopyEnds endsOf(const Rectangle::Args& args) {
  return {args.dst->base, args.src->base, uint64_t{args.range->x} * args.range->y * args.range->z};
}

// Not from the call's agents: HIP names the GPU for both ends of a copy from pinned memory.
const Device* gpuHolding(const void* address) {
  hsa_amd_pointer_info_t info{};
  info.size = sizeof info;
  real<api::hsa_amd_pointer_info>()(address, &info, nullptr, nullptr, nullptr);
  const bool isOwned = info.type != HSA_EXT_POINTER_TYPE_UNKNOWN && info.type != HSA_EXT_POINTER_TYPE_LOCKED;
  const Device* owner = isOwned ? deviceOf(info.agentOwner) : nullptr;
  return owner != nullptr && owner->isGpu ? owner : nullptr;
}

TimedCopy*& timedCopyOf(hipx_call* call, const hipx_site* site) {
  return *static_cast<TimedCopy**>(hipx_call_state(call, site->user, sizeof(TimedCopy*)));
}

template <class Api>
int enterCopy(hipx_call* call, const hipx_site* site) {
  const detail::Preserved preserved(*call->thread);
  hsa_signal_t& signal = hooks::argumentsOf<Api>(call).completion_signal;
  if (std::optional<TimedCopy> timed = TimedCopy::prepare(signal, 1, isHiddenCall(site)))
    signal = (timedCopyOf(call, site) = new TimedCopy(std::move(*timed)))->signal();
  return 0;
}

template <class Api>
int leaveCopy(hipx_call* call, const hipx_site* site) {
  const detail::Preserved preserved(*call->thread);
  const std::unique_ptr<TimedCopy> timed(timedCopyOf(call, site));
  if (timed == nullptr) return 0;
  auto& args = hooks::argumentsOf<Api>(call);
  args.completion_signal = timed->programsSignal();
  // HSA does not touch the signal for a copy that it refuses, nor for an empty one.
  if (hooks::resultOf<hsa_status_t>(*call) != HSA_STATUS_SUCCESS || endsOf(args).bytes == 0) {
    recycleSignal(timed->signal());
    return 0;
  }
  survives([&] { timed->addRecord(endsOf(args), site->function->name, hipx_call_id(call)); });
  timed->follow();
  return 0;
}

int keepTimestampsOn(hipx_call* call, const hipx_site*) {
  if (areTimestampsOn) hooks::argumentsOf<api::hsa_amd_profiling_async_copy_enable>(call).enable = true;
  return 0;
}

template <class Api>
void hook(const std::vector<size_t>& functions) {
  hooks::track<enterCopy<Api>, leaveCopy<Api>>(functions, &areTimestampsOn);
}

}  // namespace

std::optional<TimedCopy> TimedCopy::prepare(hsa_signal_t programs, int copies, bool isHidden) {
  forgetTimingSignal(programs);
  if (activityListeners.empty() || programs.handle == 0 || isHidden) return {};
  TimedCopy timed;
  timed.submitter_ = currentSubmitter(isHidden);
  const hooks::HiddenCalls hidden;
  if (!areTimestampsOn.exchange(true)) real<api::hsa_amd_profiling_async_copy_enable>()(true);
  timed.timing_ = std::make_shared<TimingSignal>(nullptr);
  if (timed.signal().handle == 0) {
    timed.submitter_->hasUnseenWork = true;
    reportGap(HIPX_GAP_DEVICE_WORK, "some copies are not seen: HSA has no signals left");
    return {};
  }
  storeSignal(timed.signal(), copies);
  timed.programs_ = programs;
  timed.copies_ = copies;
  return timed;
}

void TimedCopy::addRecord(const std::optional<CopyEnds>& ends, const char* function, uint64_t callId) {
  const Device* source = ends ? gpuHolding(ends->source) : nullptr;
  const Device* destination = ends ? gpuHolding(ends->destination) : nullptr;
  std::shared_ptr<ActivityRecord> record = submitter_->transfer;
  if (record == nullptr) {
    record = ActivityRecord::open(HIPX_ACTIVITY_COPY, *submitter_, {});
    record->name = record->mangled_name = function;
    if (submitter_->callId == 0) record->call_id = callId;
    if (ends) record->bytes = ends->bytes;
    if (!ends) record->flags |= HIPX_ACTIVITY_SIZE_UNKNOWN;
    record->direction = (source != nullptr ? 2 : 0) + (destination != nullptr ? 1 : 0);
    setPlace(source, record->source_agent, record->source_device);
    setPlace(destination, record->destination_agent, record->destination_device);
  }
  const Device* none = nullptr;
  record->gpu.compare_exchange_strong(none, source != nullptr ? source : destination);
  records_.emplace_back(std::move(record))->addPiece();
}

void TimedCopy::follow() {
  rememberTimingSignal(programs_, timing_);
  timingWatcher().watch(
      signal(), 0, [records = std::move(records_), timing = timing_, programs = programs_, copies = copies_] {
        const DeviceTimes times = timing->finish();
        for (const auto& record : records) record->endPiece(times);
        real<api::hsa_signal_subtract_screlease>()(programs, copies);
      });
  timingWatcher().hurry();
}

void timeEngineCopies() {
  hook<Linear>(hooks::findFunctions(Linear::name));
  hook<Linear>(hooks::findFunctions("hsa_amd_memory_async_copy_on_engine"));
  hook<Rectangle>(hooks::findFunctions(Rectangle::name));
  hooks::track<keepTimestampsOn, nullptr>(
      hooks::findFunctions(api::hsa_amd_profiling_async_copy_enable::name));
  const auto forgetTimestamps = [] { areTimestampsOn = false; };
  onHsaPhase(HsaPhase::ShutDown, forgetTimestamps);
  hooks::aroundRest(forgetTimestamps);
}

}  // namespace hipx::gpu
