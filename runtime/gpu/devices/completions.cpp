#include "gpu/devices/completions.h"

#include <hsa/amd_hsa_signal.h>

#include <algorithm>
#include <hipx/generated/api.hpp>
#include <utility>

#include "common/background_thread.h"
#include "common/exception_barrier.h"
#include "common/forks.h"
#include "common/immortal.h"
#include "common/messages.h"
#include "gpu/devices/lifecycle.h"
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
constexpr auto kPatience = 2s;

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

template <class Visit>
void SignalWatcher::forEach(Visit visit) {
  for (auto* each = __atomic_load_n(&allWatchers, __ATOMIC_ACQUIRE); each != nullptr; each = each->next_) {
    std::invoke(visit, *each);
  }
}

SignalWatcher::SignalWatcher(const char* threadName) : threadName_(threadName) {
  const hooks::RegistryLock lock;
  if (allWatchers == nullptr) {
    onHsaPhase(HsaPhase::BeforeShutdown, [] { forEach(&SignalWatcher::pause); });
    onHsaPhase(HsaPhase::KeptRunning, [] { forEach(&SignalWatcher::resume); });
    onHsaPhase(HsaPhase::ShutDown, [] { forEach(&SignalWatcher::dropAll); });
    inForkedChild(ForkStage::Watchers, [] { forEach(&SignalWatcher::forget); });
  }
  next_ = allWatchers;
  __atomic_store_n(&allWatchers, this, __ATOMIC_RELEASE);
}

// The child of a fork has neither the thread nor the GPU, and the lock may be held.
void SignalWatcher::forget() {
  new (&mutex_) std::mutex();
  new (&changed_) std::condition_variable();
  new (&lanes_) Lanes();
  hasThread_ = isActing_ = false;
  state_ = State::Awake;
}

// Lets what is about to finish be acted on.
void SignalWatcher::pause() {
  std::unique_lock lock(mutex_);
  changed_.notify_all();
  changed_.wait_for(lock, kPatience, [this] { return watchesNothing() && !isActing_; });
  state_ = State::Paused;
  changed_.wait_for(lock, kPatience, [this] { return !isActing_; });
}

void SignalWatcher::resume() {
  const std::lock_guard lock(mutex_);
  state_ = State::Awake;
  changed_.notify_all();
}

void SignalWatcher::dropAll() {
  Lanes dropped;  // released only after the lock
  const std::lock_guard lock(mutex_);
  dropped.swap(lanes_);
  state_ = State::Asleep;
}

void SignalWatcher::dropLane(uint64_t lane) {
  forEach([lane](SignalWatcher& watcher) {
    Lanes::node_type dropped;  // released only after the lock
    std::unique_lock lock(watcher.mutex_);
    watcher.changed_.wait_for(lock, kPatience, [&] {
      const auto found = watcher.lanes_.find(lane);
      if (found == watcher.lanes_.end() || found->second.empty()) return true;
      return !watcher.isActing_ && loadSignal(found->second.front().signal) > 0;
    });
    dropped = watcher.lanes_.extract(lane);
  });
}

void SignalWatcher::watch(hsa_signal_t signal, uint64_t lane, std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  lanes_[lane].push_back({signal, std::move(action)});
  if (!hasThread_) {
    hasThread_ = startBackgroundThread(threadName_, persistently<runThread>, this);
    if (!hasThread_) warn("cannot start the thread %s, so device work is not followed", threadName_);
  }
  if (state_ != State::Asleep) return;
  state_ = State::Awake;
  changed_.notify_all();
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
    if (state_ != State::Awake) {
      changed_.wait(lock, [this] { return state_ == State::Awake; });
      lastEvent_ = Clock::now();
    }
    std::vector<Watched> finished = takeFinished();
    void (*afterLook)() = afterEachLook_;
    if (!finished.empty() || afterLook != nullptr) {
      isActing_ = true;
      lock.unlock();
      {
        const hooks::HiddenCalls hidden;
        for (Watched& each : finished) survives(std::exchange(each.action, nullptr));
        if (afterLook != nullptr) survives(afterLook);
      }
      lock.lock();
      isActing_ = false;
      if (!finished.empty()) lastEvent_ = Clock::now();
      changed_.notify_all();
    }
    const auto waited = Clock::now() - lastEvent_;
    // Lingering spares a busy program the system call that would wake this thread.
    if (state_ == State::Awake && waited > kLingering && watchesNothing()) {
      lanes_.clear();
      state_ = State::Asleep;
    } else {
      changed_.wait_for(lock, std::clamp(waited / kWaitPerPause, kShortestPause, kLongestPause));
    }
  }
}

}  // namespace hipx::gpu
