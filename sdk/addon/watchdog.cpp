#include "watchdog.h"

#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "common/background_thread.h"

namespace hipx::addon {
namespace {

constexpr double kTickSeconds = 0.25;
constexpr double kWarnSeconds = 5;
constexpr double kSecondsToOutliveProgram = 2;

}  // namespace

void Watchdog::start(pid_t program, double giveUpSeconds) {
  program_ = program;
  giveUpSeconds_ = giveUpSeconds;
  const auto body = [](void* self) -> void* { return static_cast<Watchdog*>(self)->run(), nullptr; };
  startBackgroundThread("hipx-watchdog", body, this);
}

void Watchdog::describe(uint32_t subscription, std::string description) {
  const std::lock_guard lock(mutex_);
  if (description.empty()) {
    descriptions_.erase(subscription);
  } else {
    descriptions_[subscription] = std::move(description);
  }
}

void Watchdog::complain(const char* what, double seconds) {
  const std::lock_guard lock(mutex_);
  const auto found = descriptions_.find(host_.runningSubscription.load());
  const char* culprit =
      found != descriptions_.end() ? found->second.c_str() : "a tool's code outside its hooks";
  dprintf(STDERR_FILENO, "hipx: %s has not returned after %.0f s; %s\n", culprit, seconds, what);
}

void Watchdog::endIfProgramHas(double stuckSeconds) {
  siginfo_t end{};
  if (waitid(P_PID, program_, &end, WEXITED | WNOHANG) != 0 || end.si_pid == 0) return;
  if (host_.channel().hostState != bridge::kAbandoned) complain("the program has ended", stuckSeconds);
  if (end.si_code == CLD_EXITED) _exit(end.si_status);
  signal(end.si_status, SIG_DFL);
  kill(getpid(), end.si_status);
  _exit(128 + end.si_status);
}

// Counts ticks, not time, so that a stopped job or a suspended machine is not taken for a hang.
void Watchdog::run() {
  std::atomic<uint32_t>& state = host_.channel().hostState;
  uint64_t progress = 0;
  for (double stuck = 0; state != bridge::kFinished;) {
    std::this_thread::sleep_for(std::chrono::duration<double>(kTickSeconds));
    const bool hasMoved = host_.progress.load() != progress;
    progress = host_.progress.load();
    stuck = hasMoved || isPaused_ || !host_.isAwaited() ? 0 : stuck + kTickSeconds;
    if (stuck >= kSecondsToOutliveProgram || (stuck > 0 && state == bridge::kAbandoned))
      endIfProgramHas(stuck);
    if (state == bridge::kAbandoned) continue;
    if (giveUpSeconds_ > 0 && stuck >= giveUpSeconds_) {
      complain("the program goes on without TypeScript hooks (HIPX_HOOK_TIMEOUT sets this limit)", stuck);
      state = bridge::kAbandoned;
    } else if (stuck == kWarnSeconds) {
      complain("the program is waiting for it", stuck);
    }
  }
}

}  // namespace hipx::addon
