#include "gpu/devices/completions.h"

#include <hsa/amd_hsa_signal.h>
#include <sys/prctl.h>

#include <algorithm>
#include <hipx/generated/api.hpp>
#include <utility>

#include "common/background_thread.h"
#include "common/exception_barrier.h"
#include "common/gaps.h"
#include "common/guarded.h"
#include "gpu/devices/lifecycle.h"
#include "hooks/function.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// The pause between checks grows with the wait, so it adds little to any wait and costs little in a long one.
constexpr Clock::duration kShortestPause = 20us;
constexpr Clock::duration kLongestPause = 2ms;
constexpr int kWaitPerPause = 8;
constexpr auto kLongestWait = 2s;

struct SignalPool;
Guarded<SignalPool> unusedSignals;

struct SignalPool : std::vector<hsa_signal_t> {
  SignalPool() {
    onHsaPhase(HsaPhase::BeforeShutdown, [] {
      const auto unused = std::exchange<std::vector<hsa_signal_t>>(*unusedSignals.lock(), {});
      for (const hsa_signal_t signal : unused) hooks::real<api::hsa_signal_destroy>()(signal);
    });
    onHsaPhase(HsaPhase::ShutDown, [] { unusedSignals.lock()->clear(); });
  }
};

Guarded<std::vector<SignalWatcher*>> allWatchers;

// Reads and writes go straight to the word that the GPU changes, as HSA's functions would only add a call.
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
  hsa_signal_t signal{};
  if (const auto unused = unusedSignals.lock(); !unused->empty()) {
    signal = unused->back();
    unused->pop_back();
    storeSignal(signal, 1);
    return signal;
  }
  // The driver has only 4096 interrupt events for a process, which the program needs.
  const hooks::HiddenCalls hidden;
  const hsa_status_t status =
      hooks::real<api::hsa_amd_signal_create>()(1, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal);
  return status == HSA_STATUS_SUCCESS ? signal : hsa_signal_t{};
}

void recycleSignal(hsa_signal_t signal) {
  if (signal.handle != 0) unusedSignals.lock()->push_back(signal);
}

SignalWatcher::SignalWatcher(const char* threadName, bool isUrgent)
    : threadName_(threadName), isUrgent_(isUrgent) {
  onHsaPhase(HsaPhase::BeforeShutdown, [this] { pause(); });
  onHsaPhase(HsaPhase::KeptRunning, [this] { resume(); });
  onHsaPhase(HsaPhase::ShutDown, [this] { dropAll(); });
  allWatchers.lock()->push_back(this);
}

// First gives work that is about to finish a little time, so that its actions still run.
void SignalWatcher::pause() {
  auto state = state_.lock();
  state->changed.notify_all();
  state->acted.wait_for(state, kLongestWait, [&] { return state->watchesNothing() && !state->isActing; });
  state->mode = Mode::Paused;
  state->acted.wait_for(state, kLongestWait, [&] { return !state->isActing; });
}

void SignalWatcher::resume() {
  const auto state = state_.lock();
  state->mode = Mode::Awake;
  state->changed.notify_all();
}

void SignalWatcher::dropAll() {
  ByQueue dropped;  // released only after the lock
  const auto state = state_.lock();
  dropped.swap(state->byQueue);
  state->mode = Mode::Asleep;
}

void SignalWatcher::dropQueue(uint64_t queueId) {
  const std::vector<SignalWatcher*> watchers = *allWatchers.lock();
  for (SignalWatcher* watcher : watchers) {
    ByQueue::node_type dropped;  // released only after the lock
    auto state = watcher->state_.lock();
    state->acted.wait_for(state, kLongestWait, [&] {
      const auto found = state->byQueue.find(queueId);
      if (found == state->byQueue.end() || found->second.empty()) return true;
      return !state->isActing && loadSignal(found->second.front().signal) > 0;
    });
    dropped = state->byQueue.extract(queueId);
  }
}

void SignalWatcher::watch(hsa_signal_t signal, uint64_t queueId, std::function<void()> action) {
  const auto state = state_.lock();
  state->byQueue[queueId].push_back({signal, std::move(action)});
  if (!state->hasThread) {
    state->hasThread = startBackgroundThread(threadName_, persistently<runThread>, this);
    if (!state->hasThread)
      reportGap(HIPX_GAP_DEVICE_WORK, "cannot start the thread %s, so device work is not followed",
                threadName_);
  }
  if (state->mode != Mode::Asleep) return;
  state->mode = Mode::Awake;
  state->changed.notify_all();
}

void SignalWatcher::afterEachCheck(void (*action)()) {
  for (auto& place : afterEachCheck_) {
    void (*none)() = nullptr;
    if (place == action || place.compare_exchange_strong(none, action) || none == action) return;
  }
}

void SignalWatcher::hurry() {
  const auto state = state_.lock();
  state->lastEvent = Clock::now();
  state->lastHelp = {};
  state->changed.notify_all();
}

// A queue's empty list is kept while the thread is awake, since making one anew would cost each launch.
bool SignalWatcher::State::watchesNothing() const {
  return std::all_of(byQueue.begin(), byQueue.end(), [](const auto& each) { return each.second.empty(); });
}

std::vector<SignalWatcher::Watched> SignalWatcher::State::takeFinished() {
  const auto isPending = [](const Watched& each) { return loadSignal(each.signal) > 0; };
  std::vector<Watched> finished;
  for (auto& [queueId, watched] : byQueue) {
    const auto end = queueId != 0
                         ? std::find_if(watched.begin(), watched.end(), isPending)
                         : std::stable_partition(watched.begin(), watched.end(), std::not_fn(isPending));
    std::move(watched.begin(), end, std::back_inserter(finished));
    watched.erase(watched.begin(), end);
  }
  return finished;
}

// True if anything had finished.
bool SignalWatcher::check(Guarded<State>::Locked& state) {
  if (state->isActing) return false;
  std::vector<Watched> finished = state->takeFinished();
  if (finished.empty() && afterEachCheck_[0] == nullptr) return false;
  state->isActing = true;
  state.unlock();
  {
    const hooks::HiddenCalls hidden;
    for (Watched& each : finished) survives(std::exchange(each.action, nullptr));
    for (void (*afterCheck)() : afterEachCheck_) {
      if (afterCheck != nullptr) survives(afterCheck);
    }
  }
  state.lock();
  state->isActing = false;
  state->acted.notify_all();
  return !finished.empty();
}

void SignalWatcher::checkHere() {
  auto state = state_.lock();
  if (state->mode == Mode::Awake && check(state)) state->lastHelp = Clock::now();
}

void SignalWatcher::run() {
  constexpr auto kIdleBeforeSleep = 10ms;
  if (isUrgent_) prctl(PR_SET_TIMERSLACK, 10'000);  // Linux would lengthen each short sleep by 50 us
  auto state = state_.lock();
  for (state->lastEvent = Clock::now();;) {
    if (state->mode != Mode::Awake) {
      state->changed.wait(state, [&] { return state->mode == Mode::Awake; });
      state->lastEvent = Clock::now();
    }
    // While another thread checks, this one need not follow each event closely.
    if (check(state) && Clock::now() - state->lastHelp > kLongestPause) state->lastEvent = Clock::now();
    const auto waited = Clock::now() - state->lastEvent;
    // Staying awake for a while spares a busy program the system call that would wake this thread.
    const bool isIdle = Clock::now() - std::max(state->lastEvent, state->lastHelp) > kIdleBeforeSleep;
    if (state->mode == Mode::Awake && isIdle && state->watchesNothing()) {
      state->byQueue.clear();
      state->mode = Mode::Asleep;
    } else {
      state->changed.wait_for(state, std::clamp(waited / kWaitPerPause, kShortestPause, kLongestPause));
    }
  }
}

}  // namespace hipx::gpu
