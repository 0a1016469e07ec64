#include "startup/start_gate.h"

#include <pthread.h>

#include "common/futex.h"
#include "common/messages.h"

namespace hipx::startup {
namespace {

enum : uint32_t { kNotStarted, kStarting, kInLoader, kStarted };
std::atomic<uint32_t> phase{kNotStarted};

constexpr std::chrono::seconds kLoaderPatience{3};

void enterPhase(uint32_t next) {
  phase.store(next);
  futexWakeAll(phase);
}

void waitUntilStarted() {
  for (uint32_t seen = phase.load(); seen != kStarted; seen = phase.load()) {
    const auto deadline = std::chrono::steady_clock::now() + kLoaderPatience;
    futexWait(phase, seen, kLoaderPatience);
    if (seen == kInLoader && std::chrono::steady_clock::now() >= deadline) {
      warn("a thread called the runtime while a tool was still loading; that tool misses its first calls");
      return;
    }
  }
}

}  // namespace

void runOnce(void (*start)()) {
  uint32_t expected = kNotStarted;
  if (!phase.compare_exchange_strong(expected, kStarting)) return waitUntilStarted();
  // The child of a fork has no thread that would finish the start.
  pthread_atfork(nullptr, nullptr, [] { phase.store(kStarted); });
  start();
  enterPhase(kStarted);
}

NeedsLoaderLock::NeedsLoaderLock() { enterPhase(kInLoader); }
NeedsLoaderLock::~NeedsLoaderLock() { enterPhase(kStarting); }

}  // namespace hipx::startup
