#include "gpu/queues/timing_signal.h"

#include <hsa/amd_hsa_signal.h>

#include <hipx/generated/api.hpp>
#include <unordered_map>

#include "gpu/devices/lifecycle.h"
#include "gpu/devices/table_slots.h"
#include "gpu/queues/older_queues.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;

UntilShutdown<std::unordered_map<uint64_t, std::shared_ptr<TimingSignal>>> byProgramsSignal{InChild::Fresh};
std::atomic<bool> areAnyRemembered{false};

std::shared_ptr<TimingSignal> timingSignalFor(hsa_signal_t programs) {
  if (!hasTimingSignals()) return nullptr;
  const auto remembered = byProgramsSignal.lock();
  const auto found = remembered->find(programs.handle);
  return found != remembered->end() ? found->second : nullptr;
}

template <class Times>
bool answer(hsa_signal_t signal, Times* times) {
  const auto timing = times != nullptr ? timingSignalFor(signal) : nullptr;
  if (timing == nullptr) return false;
  const auto ticks = timing->ticks();
  *times = {ticks.start, ticks.end};
  return true;
}

// Where a call is caught decides which function is next.
enum class Caught { AtExport, InTable };

template <Caught Where, class Api, class... Arguments>
hsa_status_t callNext(Arguments... arguments) {
  return Where == Caught::InTable ? displaced<Api>(arguments...) : real<Api>()(arguments...);
}

template <Caught Where>
hsa_status_t getDispatchTime(hsa_agent_t agent, hsa_signal_t signal,
                             hsa_amd_profiling_dispatch_time_t* times) {
  if (answer(signal, times)) return HSA_STATUS_SUCCESS;
  return callNext<Where, api::hsa_amd_profiling_get_dispatch_time>(agent, signal, times);
}

template <Caught Where>
hsa_status_t getCopyTime(hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t* times) {
  if (answer(signal, times)) return HSA_STATUS_SUCCESS;
  return callNext<Where, api::hsa_amd_profiling_get_async_copy_time>(signal, times);
}

template <Caught Where>
hsa_status_t destroySignal(hsa_signal_t signal) {
  forgetTimingSignal(signal);
  return callNext<Where, api::hsa_signal_destroy>(signal);
}

// HIP does this to each of its signals before it uses that again.
void resetSignal(hsa_signal_t signal, hsa_signal_value_t value) {
  forgetTimingSignal(signal);
  displaced<api::hsa_signal_silent_store_relaxed>(signal, value);
}

uint64_t toNanoseconds(uint64_t ticks) {
  static const uint64_t perSecond = [] {
    uint64_t frequency = 1;
    real<api::hsa_system_get_info>()(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &frequency);
    return frequency;
  }();
  return static_cast<uint64_t>(static_cast<__uint128_t>(ticks) * 1'000'000'000 / perSecond);
}

}  // namespace

hsa_amd_profiling_dispatch_time_t TimingSignal::ticks() {
  const std::lock_guard lock(mutex_);
  if (signal_.handle == 0) return ticks_;
  if (gpu_ != nullptr) {
    // Some builds of ROCr complain on stderr of a signal that has no times.
    if (reinterpret_cast<amd_signal_t*>(signal_.handle)->end_ts == 0) return ticks_;
    real<api::hsa_amd_profiling_get_dispatch_time>()(gpu_->agent, signal_, &ticks_);
  } else {
    hsa_amd_profiling_async_copy_time_t copy{};
    real<api::hsa_amd_profiling_get_async_copy_time>()(signal_, &copy);
    ticks_ = {copy.start, copy.end};
  }
  return ticks_;
}

DeviceTimes TimingSignal::finish() {
  const auto ended = ticks();
  const std::lock_guard lock(mutex_);
  recycleSignal(std::exchange(signal_, {}));
  return {toNanoseconds(ended.start), toNanoseconds(ended.end)};
}

void rememberTimingSignal(hsa_signal_t programs, std::shared_ptr<TimingSignal> timing) {
  const auto remembered = byProgramsSignal.lock();
  remembered->insert_or_assign(programs.handle, std::move(timing));
  areAnyRemembered = true;
}

void forgetTimingSignal(hsa_signal_t programs) {
  if (programs.handle == 0) return;
  stopBorrowing(programs);
  if (!hasTimingSignals()) return;
  const auto remembered = byProgramsSignal.lock();
  remembered->erase(programs.handle);
  areAnyRemembered = !remembered->empty();
}

bool hasTimingSignals() { return areAnyRemembered.load(std::memory_order_acquire); }

void answerTimeQueries() {
  hooks::wrapReal<api::hsa_amd_profiling_get_dispatch_time>(getDispatchTime<Caught::AtExport>);
  hooks::wrapReal<api::hsa_amd_profiling_get_async_copy_time>(getCopyTime<Caught::AtExport>);
  hooks::wrapReal<api::hsa_signal_destroy>(destroySignal<Caught::AtExport>);
}

void takeTimeQuerySlots() {
  takeSlot<api::hsa_amd_profiling_get_dispatch_time>(getDispatchTime<Caught::InTable>);
  takeSlot<api::hsa_amd_profiling_get_async_copy_time>(getCopyTime<Caught::InTable>);
  takeSlot<api::hsa_signal_destroy>(destroySignal<Caught::InTable>);
  takeSlot<api::hsa_signal_silent_store_relaxed>(resetSignal);
}

}  // namespace hipx::gpu
