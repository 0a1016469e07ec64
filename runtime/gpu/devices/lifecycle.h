// HSA can start, shut down and start again in one process. What hipx has made with it does not outlive it.
#pragma once

#include <functional>
#include <utility>

#include "common/guarded.h"

namespace hipx::gpu {

enum class HsaPhase {
  BeforeStart,     // before the hsa_init that starts it
  LastUse,         // for tools, which may still use all of hipx
  BeforeShutdown,  // inside what seems the last hsa_shut_down, while all of HSA still works
  KeptRunning,     // it was not the last: HSA has users from before hipx arrived, whom nobody can count
  ShutDown,        // its agents, queues, signals and memory are gone
};

// Calls `action` at each such moment from now on, with calls hidden. Later actions run first.
void onHsaPhase(HsaPhase phase, std::function<void()> action);

// A guarded container of what HSA has made, which is emptied whenever HSA has shut down.
template <class T>
class UntilShutdown : Guarded<T> {
 public:
  using Guarded<T>::Guarded;

  typename Guarded<T>::Locked lock() {
    auto locked = Guarded<T>::lock();
    if (!std::exchange(isWatching_, true)) onHsaPhase(HsaPhase::ShutDown, [this] { lock()->clear(); });
    return locked;
  }

 private:
  bool isWatching_ = false;
};

bool isHsaRunning();

// Starts it for hipx, which never shuts it down.
bool startHsa();

// Called once, at start-up.
void watchHsaLifecycle();

}  // namespace hipx::gpu
