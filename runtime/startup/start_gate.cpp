#include "startup/start_gate.h"

#include <unistd.h>

#include "common/futex.h"
#include "common/gaps.h"

namespace hipx::startup {
namespace {

enum : uint32_t { kNotStarted, kStarting, kInLoader, kStarted };
std::atomic<uint32_t> phase{kNotStarted};
// A child of fork notices by the pid. A fork handler would miss a fork that is already under way.
std::atomic<pid_t> startingProcess{0};

// Pauses are counted, not time, so that a suspended job does not run out of it.
constexpr std::chrono::milliseconds kPause{100};
constexpr int kMostPausesForLoader = 30;

void enterPhase(uint32_t next) {
  phase.store(next);
  futexWakeAll(phase);
}

void waitUntilStarted() {
  int pauses = 0;
  for (uint32_t seen = phase.load(); seen != kStarted; seen = phase.load()) {
    const auto deadline = std::chrono::steady_clock::now() + kPause;
    futexWait(phase, seen, kPause);
    if (seen != kInLoader || phase.load() != kInLoader) pauses = 0;
    if (std::chrono::steady_clock::now() >= deadline && ++pauses >= kMostPausesForLoader) {
      reportGap(
          HIPX_GAP_CALLS,
          "a thread called the runtime while a tool was still loading; that tool misses its first calls");
      return;
    }
  }
}

}  // namespace

void runOnce(void (*start)()) {
  if (phase.load() == kStarted) return;
  pid_t starter = 0;
  if (startingProcess.compare_exchange_strong(starter, getpid())) {
    enterPhase(kStarting);
    start();
  } else if (starter == getpid()) {
    return waitUntilStarted();
  } else {
    reportGap(HIPX_GAP_CALLS,
              "process %d was forked while another thread was loading the tools, so it may lack their hooks",
              getpid());
  }
  enterPhase(kStarted);
}

NeedsLoaderLock::NeedsLoaderLock() { enterPhase(kInLoader); }
NeedsLoaderLock::~NeedsLoaderLock() { enterPhase(kStarting); }

}  // namespace hipx::startup
