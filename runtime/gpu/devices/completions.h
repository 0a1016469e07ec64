// Signals of hipx's own, and threads that act when the GPU has finished with them.
#pragma once

#include <hsa/hsa.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "common/guarded.h"

namespace hipx::gpu {

// A signal with the value 1, from a pool; its handle is 0 if HSA has none left. It raises no interrupt, so
// only a GPU or a SignalWatcher should wait for it.
hsa_signal_t takeSignal();

// No packet may still wait for it, or be about to change it.
void recycleSignal(hsa_signal_t signal);

hsa_signal_value_t loadSignal(hsa_signal_t signal);
void storeSignal(hsa_signal_t signal, hsa_signal_value_t value);

// Has a thread of its own, from its first use. Not HSA's handler thread, which a stream callback of the
// program can hold up. Work that may wait for a GPU needs a watcher to itself. Never destroy one: see
// common/immortal.h.
class SignalWatcher {
 public:
  // `isUrgent` if a queue waits for its actions.
  explicit SignalWatcher(const char* threadName, bool isUrgent = false);

  // Calls `action`, with calls hidden, once the signal is 0 or less. The signals of one queue are checked in
  // order, which keeps a long backlog cheap; pass 0 for work that is in no queue. The action is destroyed
  // without being called if its queue is destroyed, or HSA shuts down, first.
  void watch(hsa_signal_t signal, uint64_t queueId, std::function<void()> action);

  // Calls `action` after each check of the signals, which is at least every few milliseconds while anything
  // is watched. There is room for two such actions.
  void afterEachCheck(void (*action)());

  // Checks at once, rather than at the next interval.
  void hurry();

  // Checks once on this thread, and acts, unless another thread is doing that.
  void checkHere();

  // In every watcher, for a queue that is about to be destroyed. What has finished is still acted on.
  static void dropQueue(uint64_t queueId);

 private:
  struct Watched {
    hsa_signal_t signal;
    std::function<void()> action;
  };
  using ByQueue = std::map<uint64_t, std::deque<Watched>>;

  // Paused, it looks at no signal even if it is given one, as HSA may be freeing them.
  enum class Mode { Awake, Asleep, Paused };

  struct State {
    std::condition_variable changed;  // wakes the thread
    std::condition_variable acted;
    ByQueue byQueue;
    bool hasThread = false;
    Mode mode = Mode::Awake;
    bool isActing = false;
    std::chrono::steady_clock::time_point lastEvent;
    std::chrono::steady_clock::time_point lastHelp;  // when `checkHere` last found anything

    bool watchesNothing() const;
    std::vector<Watched> takeFinished();
  };

  bool check(Guarded<State>::Locked& state);
  void pause();
  void resume();
  void dropAll();
  static void* runThread(void* watcher) { return static_cast<SignalWatcher*>(watcher)->run(), nullptr; }
  void run();

  const char* threadName_;
  const bool isUrgent_;
  std::atomic<void (*)()> afterEachCheck_[2] = {};
  Guarded<State> state_{InChild::Fresh};  // the child of a fork has neither the thread nor the GPU
};

}  // namespace hipx::gpu
