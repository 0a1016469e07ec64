#include "gpu/counters/selection.h"

#include <hipx/abi/counters.h>
#include <hipx/detail/host_only.h>

#include <algorithm>

#include "common/immortal.h"
#include "common/messages.h"
#include "gpu/counters/table.h"
#include "gpu/lifecycle.h"
#include "hooks/registry_lock.h"
#include "hooks/thread_state.h"

namespace hipx::gpu::counters {
namespace {

constexpr size_t kMaxNames = 1024;
constexpr size_t kMaxPatternBytes = 2048;

struct Sets : std::map<std::pair<std::vector<std::string>, std::string>, CounterSet*> {};

std::atomic<CounterSet*> selected{nullptr};

// Another thread may select between a launch's hook and the launch, so a hook's choice is kept for its call.
thread_local CounterSet* selectedInHook = nullptr;
thread_local uint64_t callOfSelection = UINT64_MAX;

void trimAll() {
  const hooks::RegistryLock lock;
  for (const auto& [key, set] : immortal<Sets>()) set->trim();
}

// People write \d, which POSIX lacks and glibc would take for a plain d.
std::string withDigitClasses(const std::string& pattern) {
  std::string result;
  for (size_t i = 0; i < pattern.size(); i++) {
    const size_t length = pattern[i] == '\\' ? 2 : 1;
    result += pattern.compare(i, length, "\\d") == 0 ? "[0-9]" : pattern.substr(i, length);
    i += length - 1;
  }
  return result;
}

CounterSet* intern(const std::vector<std::string>& names, const std::string& kernels) {
  const hooks::RegistryLock lock;
  Sets& sets = immortal<Sets>();
  if (const auto known = sets.find({names, kernels}); known != sets.end()) return known->second;
  if (!Formulas::arePossible(names)) return nullptr;
  std::optional<regex_t> filter;
  if (const int error = kernels.empty() ? 0
                                        : regcomp(&filter.emplace(), withDigitClasses(kernels).c_str(),
                                                  REG_EXTENDED | REG_NOSUB)) {
    char reason[128];
    regerror(error, &*filter, reason, sizeof reason);
    fail("%s is not a regular expression: %s", kernels.c_str(), reason);
    return nullptr;
  }
  if (sets.empty()) onHsaPhase(HsaPhase::BeforeShutdown, trimAll);
  return sets[{names, kernels}] = new CounterSet(names, filter);
}

bool everyGpuCanCount(CounterSet& set) {
  const auto isGpu = [](const Device& device) { return device.isGpu; };
  if (std::none_of(devices().begin(), devices().end(), isGpu))
    return fail("counters are unavailable: there is no GPU") == 0;
  return std::all_of(devices().begin(), devices().end(), [&](const Device& device) {
    return !device.isGpu || set.profileFor(device) != nullptr;
  });
}

int select(const std::string& list, const std::string& kernels) {
  const hooks::ThreadState& thread = hooks::currentThread();
  const bool isInHook = thread.hidesCalls();
  const hooks::HiddenCalls hidden;
  std::vector<std::string> names;
  for (const std::string& name : split(list, ',')) {
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
    if (names.size() > kMaxNames) return fail("a set can have at most %zu counters", kMaxNames);
  }
  if (kernels.size() > kMaxPatternBytes)
    return fail("a pattern can have at most %zu bytes", kMaxPatternBytes);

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

bool CounterSet::wants(const char* kernelName) const {
  return !kernels_ || regexec(&*kernels_, kernelName, 0, nullptr, 0) == 0;
}

Profile* CounterSet::profileFor(const Device& gpu) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Profile>& profile = profiles_[&gpu];
  if (profile == nullptr) profile = Profile::create(names, gpu);
  return profile.get();
}

void CounterSet::trim() {
  const std::lock_guard lock(mutex_);
  for (const auto& [gpu, profile] : profiles_) {
    if (profile != nullptr) profile->trim();
  }
}

CounterSet* setForLaunch() {
  return callOfSelection == hooks::currentThread().completedCalls ? selectedInHook : selected.load();
}

bool isAnySetSelected() { return selected.load(std::memory_order_relaxed) != nullptr; }

}  // namespace hipx::gpu::counters

int hipx_select_counters(const char* names, const char* kernels) {
  return hipx::gpu::counters::select(names != nullptr ? names : "", kernels != nullptr ? kernels : "");
}

hipx_handle hipx_request_counters(const hipx_listener* request) {
  const std::string options = request->options;
  const size_t newline = std::min(options.find('\n'), options.size());
  const std::string kernels = options.substr(std::min(newline + 1, options.size()));
  if (hipx::gpu::counters::select(options.substr(0, newline), kernels) != 0) hipx::warn("%s", hipx_error());
  return 0;
}
