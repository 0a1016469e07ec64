#include "gpu/queues/timing_signal.h"

#include <hipx/generated/api.hpp>
#include <unordered_map>

#include "gpu/devices/completions.h"
#include "gpu/devices/lifecycle.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;

UntilShutdown<std::unordered_map<uint64_t, std::shared_ptr<StandIn>>> allStandIns{InChild::Fresh};
std::atomic<bool> areAnyRemembered{false};

std::shared_ptr<StandIn> standInFor(hsa_signal_t programs) {
  if (!hasStandInSignals()) return nullptr;
  const auto standIns = allStandIns.lock();
  const auto found = standIns->find(programs.handle);
  return found != standIns->end() ? found->second : nullptr;
}

template <class Times>
bool answer(hsa_signal_t signal, Times* times) {
  const auto standIn = times != nullptr ? standInFor(signal) : nullptr;
  if (standIn == nullptr) return false;
  const auto ticks = standIn->ticks();
  *times = {ticks.start, ticks.end};
  return true;
}

hsa_status_t getDispatchTime(hsa_agent_t agent, hsa_signal_t signal,
                             hsa_amd_profiling_dispatch_time_t* times) {
  return answer(signal, times) ? HSA_STATUS_SUCCESS
                               : real<api::hsa_amd_profiling_get_dispatch_time>()(agent, signal, times);
}

hsa_status_t getCopyTime(hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t* times) {
  return answer(signal, times) ? HSA_STATUS_SUCCESS
                               : real<api::hsa_amd_profiling_get_async_copy_time>()(signal, times);
}

hsa_status_t destroySignal(hsa_signal_t signal) {
  forgetStandIn(signal);
  return real<api::hsa_signal_destroy>()(signal);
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

StandIn::StandIn(const Device* gpu) : gpu_(gpu), signal_(takeSignal()) {}

hsa_amd_profiling_dispatch_time_t StandIn::ticks() {
  const std::lock_guard lock(mutex_);
  if (signal_.handle == 0) return ticks_;
  if (gpu_ != nullptr) {
    real<api::hsa_amd_profiling_get_dispatch_time>()(gpu_->agent, signal_, &ticks_);
  } else {
    hsa_amd_profiling_async_copy_time_t copy{};
    real<api::hsa_amd_profiling_get_async_copy_time>()(signal_, &copy);
    ticks_ = {copy.start, copy.end};
  }
  return ticks_;
}

DeviceTimes StandIn::finish() {
  const auto ended = ticks();
  const std::lock_guard lock(mutex_);
  recycleSignal(std::exchange(signal_, {}));
  return {toNanoseconds(ended.start), toNanoseconds(ended.end)};
}

void rememberStandIn(hsa_signal_t programs, std::shared_ptr<StandIn> standIn) {
  const auto standIns = allStandIns.lock();
  standIns->insert_or_assign(programs.handle, std::move(standIn));
  areAnyRemembered = true;
}

void forgetStandIn(hsa_signal_t programs) {
  if (programs.handle == 0 || !hasStandInSignals()) return;
  const auto standIns = allStandIns.lock();
  standIns->erase(programs.handle);
  areAnyRemembered = !standIns->empty();
}

bool hasStandInSignals() { return areAnyRemembered.load(std::memory_order_acquire); }

void answerForStandIns() {
  hooks::underlay<api::hsa_amd_profiling_get_dispatch_time>(getDispatchTime);
  hooks::underlay<api::hsa_amd_profiling_get_async_copy_time>(getCopyTime);
  hooks::underlay<api::hsa_signal_destroy>(destroySignal);
}

}  // namespace hipx::gpu
