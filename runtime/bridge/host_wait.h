// Waiting for the host, but not for one that has died or is stopped.
#pragma once

#include "bridge/protocol.h"

namespace hipx::bridge {

// Whether the host lives, and no process has given up on it since its last sign of life.
bool isResponsive(const Lifeline& host);

// The same, and it has neither finished nor been abandoned for a hook that hangs.
inline bool isServing(const Lifeline& host) { return host.hostState == kServing && isResponsive(host); }

// One wait, in steps. A host that is busy may take any time, since it has a watchdog of its own. One that
// shows no sign of life gets HIPX_HOOK_TIMEOUT, of which a step uses no more than its length: so suspending a
// whole job, which suspends the waiting thread too, costs nothing.
class HostWait {
 public:
  explicit HostWait(Lifeline& host) : host_(host) {}

  // Sleeps until `word` may differ from `expected`. False, without sleeping, if the host no longer serves.
  bool sleep(std::atomic<uint32_t>& word, uint32_t expected);

  void pause(std::chrono::milliseconds length);

 private:
  void step(std::atomic<uint32_t>& word, uint32_t expected, std::chrono::milliseconds length);

  Lifeline& host_;
  uint32_t heartbeat_ = 0;
  std::chrono::duration<double> silence_{0};
};

}  // namespace hipx::bridge
