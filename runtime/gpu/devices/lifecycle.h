// HSA can start, shut down and start again in one process. What hipx has made with it does not outlive it.
#pragma once

namespace hipx::gpu {

enum class HsaPhase {
  BeforeStart,     // before the hsa_init that starts it
  LastUse,         // for tools, which may still use all of hipx
  BeforeShutdown,  // inside what seems the last hsa_shut_down, while all of HSA still works
  KeptRunning,     // it was not the last: HSA has users from before hipx arrived, whom nobody can count
  ShutDown,        // its agents, queues, signals and memory are gone
};

// Calls `action` at each such moment from now on, with calls hidden. Later actions run first.
void onHsaPhase(HsaPhase phase, void (*action)());

bool isHsaRunning();

// Starts it for hipx, which never shuts it down.
bool startHsa();

// Called once, at start-up.
void watchHsaLifecycle();

}  // namespace hipx::gpu
