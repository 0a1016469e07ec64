#include "gpu/completions.h"

#include <hsa/amd_hsa_signal.h>

#include <algorithm>
#include <hipx/generated/api.hpp>
#include <utility>

#include "common/background_thread.h"
#include "common/immortal.h"
#include "common/messages.h"
#include "gpu/lifecycle.h"
#include "hooks/function.h"
#include "hooks/registry_lock.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// The pause between looks grows with the wait, so it adds little to any wait and costs little in a long one.
constexpr Clock::duration kShortestPause = 20us;
constexpr Clock::duration kLongestPause = 2ms;
constexpr int kWaitPerPause = 8;

struct SignalPool {
  SignalPool() {
    onHsaPhase(HsaPhase::BeforeShutdown, [] { immortal<SignalPool>().empty(true); });
    onHsaPhase(HsaPhase::ShutDown, [] { immortal<SignalPool>().empty(false); });
  }

  void empty(bool destroy) {
    const std::lock_guard lock(mutex);
    for (const hsa_signal_t signal : unused) {
      if (destroy) hooks::real<api::hsa_signal_destroy>()(signal);
    }
    unused.clear();
  }

  std::mutex mutex;
  std::vector<hsa_signal_t> unused;
};

SignalWatcher* allWatchers = nullptr;

// Where the GPU keeps it: HSA's own functions would only add a call.
volatile int64_t& valueOf(hsa_signal_t signal) {
  return reinterpret_cast<amd_signal_t*>(signal.handle)->value;
}

}  // namespace

hsa_signal_value_t loadSignal(hsa_signal_t signal) {
  return __atomic_load_n(&valueOf(signal), __ATOMIC_ACQUIRE);
}

void storeSignal(hsa_signal_t signal, hsa_signal_value_t value) {
  __atomic_store_n(&valueOf(signal), value, __ATOMIC_RELEASE);
}

hsa_signal_t takeSignal() {
  auto& pool = immortal<SignalPool>();
  hsa_signal_t signal{};
  {
    const std::lock_guard lock(pool.mutex);
    if (!pool.unused.empty()) {
      signal = pool.unused.back();
      pool.unused.pop_back();
      storeSignal(signal, 1);
      return signal;
    }
  }
  // The driver has only 4096 interrupt events for a process, which the program needs.
  const hooks::HiddenCalls hidden;
  const hsa_status_t status =
      hooks::real<api::hsa_amd_signal_create>()(1, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal);
  return status == HSA_STATUS_SUCCESS ? signal : hsa_signal_t{};
}

void recycleSignal(hsa_signal_t signal) {
  auto& pool = immortal<SignalPool>();
  const std::lock_guard lock(pool.mutex);
  if (signal.handle != 0) pool.unused.push_back(signal);
}

SignalWatcher::SignalWatcher(const char* threadName) : threadName_(threadName) {
  const hooks::RegistryLock lock;
  if (allWatchers == nullptr) {
    onHsaPhase(HsaPhase::BeforeShutdown, stopAll);
    pthread_atfork(nullptr, nullptr, forgetAll);
  }
  next_ = allWatchers;
  __atomic_store_n(&allWatchers, this, __ATOMIC_RELEASE);
}

// The child of a fork has neither the threads nor the GPU, and the locks may be held.
void SignalWatcher::forgetAll() {
  for (SignalWatcher* watcher = allWatchers; watcher != nullptr; watcher = watcher->next_) {
    new (&watcher->mutex_) std::mutex();
    new (&watcher->changed_) std::condition_variable();
    new (&watcher->lanes_) Lanes();
    watcher->hasThread_ = watcher->isActing_ = false;
  }
}

// Lets what has finished be acted on. The rest is dropped, since its signals are about to be freed.
void SignalWatcher::stopAll() {
  for (auto* watcher = __atomic_load_n(&allWatchers, __ATOMIC_ACQUIRE); watcher != nullptr;
       watcher = watcher->next_) {
    Lanes dropped;
    std::unique_lock lock(watcher->mutex_);
    watcher->changed_.notify_all();
    watcher->changed_.wait_for(lock, 2s, [&] { return watcher->watchesNothing() && !watcher->isActing_; });
    dropped.swap(watcher->lanes_);
    lock.unlock();
  }
}

void SignalWatcher::watch(hsa_signal_t signal, uint64_t lane, std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  lanes_[lane].push_back({signal, std::move(action)});
  if (!hasThread_) {
    const auto body = [](void* self) -> void* { return static_cast<SignalWatcher*>(self)->run(), nullptr; };
    hasThread_ = startBackgroundThread(threadName_, body, this);
    if (!hasThread_) warn("cannot start the thread %s, so device work is not followed", threadName_);
  }
  if (isAsleep_) changed_.notify_all();
  isAsleep_ = false;
}

void SignalWatcher::hurry() {
  const std::lock_guard lock(mutex_);
  lastEvent_ = Clock::now();
  changed_.notify_all();
}

// An empty lane is kept while the thread is awake, since making one anew would cost each launch.
bool SignalWatcher::watchesNothing() const {
  return std::all_of(lanes_.begin(), lanes_.end(), [](const auto& lane) { return lane.second.empty(); });
}

std::vector<SignalWatcher::Watched> SignalWatcher::takeFinished() {
  const auto isPending = [](const Watched& each) { return loadSignal(each.signal) > 0; };
  std::vector<Watched> finished;
  for (auto& [lane, watched] : lanes_) {
    const auto end = lane != 0
                         ? std::find_if(watched.begin(), watched.end(), isPending)
                         : std::stable_partition(watched.begin(), watched.end(), std::not_fn(isPending));
    std::move(watched.begin(), end, std::back_inserter(finished));
    watched.erase(watched.begin(), end);
  }
  return finished;
}

void SignalWatcher::run() {
  constexpr auto kLingering = 10ms;
  std::unique_lock lock(mutex_);
  for (lastEvent_ = Clock::now();;) {
    std::vector<Watched> finished = takeFinished();
    if (!finished.empty()) {
      isActing_ = true;
      lock.unlock();
      {
        const hooks::HiddenCalls hidden;
        for (Watched& each : finished) std::exchange(each.action, nullptr)();
      }
      lock.lock();
      isActing_ = false;
      lastEvent_ = Clock::now();
      changed_.notify_all();
    }
    if (void (*action)() = afterEachLook_) {
      lock.unlock();
      action();
      lock.lock();
    }
    const auto waited = Clock::now() - lastEvent_;
    // Lingering spares a busy program the system call that would wake this thread.
    isAsleep_ = waited > kLingering && watchesNothing();
    if (isAsleep_) {
      lanes_.clear();
      changed_.wait(lock, [this] { return !isAsleep_; });
      lastEvent_ = Clock::now();
    } else {
      changed_.wait_for(lock, std::clamp(waited / kWaitPerPause, kShortestPause, kLongestPause));
    }
  }
}

}  // namespace hipx::gpu
