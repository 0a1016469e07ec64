#include "gpu/counters/selection.h"

#include <hipx/abi/counters.h>
#include <hipx/detail/host_only.h>

#include <algorithm>

#include "common/guarded.h"
#include "common/messages.h"
#include "common/text.h"
#include "gpu/counters/kernel_pattern.h"
#include "gpu/devices/lifecycle.h"
#include "hooks/thread_state.h"

namespace hipx::gpu::counters {
namespace {

constexpr size_t kMaxNames = 1024;

using Sets = std::map<std::pair<std::vector<std::string>, const KernelFilter*>, CounterSet*>;
Guarded<Sets> allSets;

std::atomic<CounterSet*> selected{nullptr};

// Another thread may select between a launch's hook and the launch, so a hook's choice is kept for its call.
thread_local CounterSet* selectedInHook = nullptr;
thread_local uint64_t callOfSelection = UINT64_MAX;

void trimAll() {
  const Sets sets = *allSets.lock();
  for (const auto& [key, set] : sets) set->trim();
}

CounterSet* intern(const std::vector<std::string>& names, const KernelFilter* kernels) {
  if (const auto sets = allSets.lock(); sets->count({names, kernels}) != 0) return sets->at({names, kernels});
  if (!Formulas::arePossible(names)) return nullptr;  // reads a file, the first time
  const auto sets = allSets.lock();
  if (sets->empty()) onHsaPhase(HsaPhase::BeforeShutdown, trimAll);
  if (sets->count({names, kernels}) == 0) sets->try_emplace({names, kernels}, new CounterSet(names, kernels));
  return sets->at({names, kernels});
}

bool everyGpuCanCount(CounterSet& set) {
  const auto isGpu = [](const Device& device) { return device.isGpu; };
  if (std::none_of(devices().begin(), devices().end(), isGpu))
    return fail("counters are unavailable: there is no GPU") == 0;
  return std::all_of(devices().begin(), devices().end(), [&](const Device& device) {
    return !device.isGpu || set.profileFor(device) != nullptr;
  });
}

int select(const std::string& list, const std::string& pattern,
           const KernelFilter* (*filterOf)(const std::string&)) {
  const hooks::ThreadState& thread = hooks::currentThread();
  const bool isInHook = thread.hidesCalls();
  const hooks::HiddenCalls hidden;
  std::vector<std::string> names;
  for (const std::string& name : list.empty() ? std::vector<std::string>() : split(list, ',')) {
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
    if (names.size() > kMaxNames) return fail("a set can have at most %zu counters", kMaxNames);
  }

  const bool isFiltered = !names.empty() && !pattern.empty();
  const KernelFilter* kernels = isFiltered ? filterOf(pattern) : nullptr;
  if (isFiltered && kernels == nullptr) return -1;
  CounterSet* set = names.empty() ? nullptr : intern(names, kernels);
  if (!names.empty() && set == nullptr) return -1;
  // A tool must not start HSA before the program has set its variables, or forked. Its set is checked at a
  // launch.
  if (set != nullptr && !isHsaRunning() && !isInHook && !startHsa()) {
    return fail("counters are unavailable: HSA does not start");
  }
  if (set != nullptr && isHsaRunning() && !everyGpuCanCount(*set)) return -1;
  selected = set;
  if (isInHook) std::tie(selectedInHook, callOfSelection) = std::pair(set, thread.completedCalls);
  return 0;
}

}  // namespace

Profile* CounterSet::profileFor(const Device& gpu) {
  auto attempts = attempts_.lock();
  if (attempts->count(&gpu) == 0) {
    // HSA loads aqlprofile, and a thread that holds the loader's lock may be launching a kernel.
    attempts.unlock();
    std::unique_ptr<Profile> profile = Profile::create(names, gpu);
    const std::string failure = profile == nullptr ? hipx_error() : "";
    attempts.lock();
    attempts->try_emplace(&gpu, Attempt{std::move(profile), failure});
  }
  const Attempt& attempt = attempts->at(&gpu);
  if (attempt.profile == nullptr) fail("%s", attempt.failure.c_str());
  return attempt.profile.get();
}

void CounterSet::trim() {
  const auto attempts = attempts_.lock();
  for (const auto& [gpu, attempt] : *attempts) {
    if (attempt.profile != nullptr) attempt.profile->trim();
  }
}

CounterSet* setForLaunch() {
  return callOfSelection == hooks::currentThread().completedCalls ? selectedInHook : selected.load();
}

bool isAnySetSelected() { return selected.load(std::memory_order_relaxed) != nullptr; }

}  // namespace hipx::gpu::counters

int hipx_select_counters(const char* names, const char* kernels) {
  using namespace hipx::gpu::counters;
  return select(names != nullptr ? names : "", kernels != nullptr ? kernels : "", posixFilter);
}

int hipx_select_counters_by_script(const char* names, const char* kernels) {
  return hipx::gpu::counters::select(names, kernels, hipx::gpu::counters::scriptFilter);
}

hipx_handle hipx_request_counters(const hipx_listener* request) {
  const std::string options = request->options != nullptr ? request->options : "";
  const size_t newline = std::min(options.find('\n'), options.size());
  const std::string kernels = options.substr(std::min(newline + 1, options.size()));
  if (hipx_select_counters_by_script(options.substr(0, newline).c_str(), kernels.c_str()) != 0)
    hipx::warn("%s", hipx_error());
  return 0;
}
