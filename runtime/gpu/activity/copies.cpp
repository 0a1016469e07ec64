#include "gpu/activity/copies.h"

#include <hipx/generated/api.hpp>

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

struct Copy {
  std::shared_ptr<Submitter> submitter;
  std::shared_ptr<TimingSignal> timing;
  hsa_signal_t programs;
};

struct Ends {
  const void* destination;
  const void* source;
  uint64_t bytes;
};

Ends endsOf(const Linear::Args& args) { return {args.dst, args.src, args.size}; }

Ends endsOf(const Rectangle::Args& args) {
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

// Within a HIP copy it is one piece of that. In a graph, or in a plain HSA program, it stands alone.
std::shared_ptr<ActivityRecord> recordFor(const Submitter& submitter, const Ends& ends, hipx_call* call,
                                          const hipx_site* site) {
  const Device* source = gpuHolding(ends.source);
  const Device* destination = gpuHolding(ends.destination);
  std::shared_ptr<ActivityRecord> record = submitter.transfer;
  if (record == nullptr) {
    record = ActivityRecord::open(HIPX_ACTIVITY_COPY, submitter, {});
    record->name = record->mangled_name = site->function->name;
    if (submitter.callId == 0) record->call_id = hipx_call_id(call);
    record->bytes = ends.bytes;
    record->direction = (source != nullptr ? 2 : 0) + (destination != nullptr ? 1 : 0);
    if (source != nullptr) record->source_agent = static_cast<int32_t>(source->node);
    if (source != nullptr) record->source_device = source->hipOrdinal;
    if (destination != nullptr) record->destination_agent = static_cast<int32_t>(destination->node);
    if (destination != nullptr) record->destination_device = destination->hipOrdinal;
  }
  const Device* none = nullptr;
  record->gpu.compare_exchange_strong(none, source != nullptr ? source : destination);
  return record;
}

// A copy has no barrier that could pass the signal on, so the host does that.
template <class Api>
int enterCopy(hipx_call* call, const hipx_site* site) {
  hsa_signal_t& signal = hooks::argumentsOf<Api>(call).completion_signal;
  forgetTimingSignal(signal);
  if (activityListeners.empty() || signal.handle == 0) return 0;
  const detail::Preserved preserved(*call->thread);
  auto submitter = currentSubmitter(site);
  if (submitter->isHidden) return 0;
  if (!areTimestampsOn.exchange(true)) real<api::hsa_amd_profiling_async_copy_enable>()(true);
  auto timing = std::make_shared<TimingSignal>(nullptr);
  if (timing->signal().handle == 0) return 0;
  Copy*& copy = *static_cast<Copy**>(hipx_call_state(call, site->user, sizeof(Copy*)));
  copy = new Copy{std::move(submitter), std::move(timing), signal};
  signal = copy->timing->signal();
  return 0;
}

template <class Api>
int leaveCopy(hipx_call* call, const hipx_site* site) {
  const detail::Preserved preserved(*call->thread);
  const std::unique_ptr<Copy> copy(*static_cast<Copy**>(hipx_call_state(call, site->user, sizeof(Copy*))));
  if (copy == nullptr) return 0;
  auto& args = hooks::argumentsOf<Api>(call);
  const hsa_signal_t own = std::exchange(args.completion_signal, copy->programs);
  // HSA does not touch the signal for a copy that it refuses, nor for an empty one.
  if (hooks::resultOf<hsa_status_t>(*call) != HSA_STATUS_SUCCESS || endsOf(args).bytes == 0) {
    recycleSignal(own);
    return 0;
  }
  auto record = recordFor(*copy->submitter, endsOf(args), call, site);
  record->addPiece();
  rememberTimingSignal(copy->programs, copy->timing);
  timingWatcher().watch(own, 0, [record, timing = copy->timing, programs = copy->programs] {
    record->endPiece(timing->finish());
    real<api::hsa_signal_subtract_screlease>()(programs, 1);
  });
  timingWatcher().hurry();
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

void timeEngineCopies() {
  hook<Linear>(hooks::findFunctions(Linear::name));
  hook<Linear>(hooks::findFunctions("hsa_amd_memory_async_copy_on_engine"));
  hook<Rectangle>(hooks::findFunctions(Rectangle::name));
  hooks::track<keepTimestampsOn, nullptr>(
      hooks::findFunctions(api::hsa_amd_profiling_async_copy_enable::name));
  onHsaPhase(HsaPhase::ShutDown, [] { areTimestampsOn = false; });
}

}  // namespace hipx::gpu
