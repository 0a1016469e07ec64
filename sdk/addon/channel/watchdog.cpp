#include "watchdog.h"

#include <cstdio>
#include <fstream>
#include <thread>
#include <utility>

#include "../program_end.h"
#include "common/background_thread.h"

namespace hipx::addon {
namespace {

constexpr double kTickSeconds = 0.25;
constexpr double kWarnSeconds = 5;
constexpr double kSecondsToOutliveProgram = 2;

// As in `hipx trace -- program 2>&1 | less`, where the reader takes its time.
bool isWaitingToPrint() {
  std::string call;
  std::string descriptor;
  std::ifstream("/proc/self/syscall") >> call >> descriptor;
  return call == std::to_string(SYS_write) && (descriptor == "0x1" || descriptor == "0x2");
}

// A tool that is writing its results is not stuck, however long that takes. Node's own housekeeping writes
// a few bytes each second.
uint64_t kibibytesWritten() {
  std::ifstream counts("/proc/self/io");
  std::string name;
  uint64_t count = 0;
  while (counts >> name >> count && name != "wchar:") {
  }
  return count >> 10;
}

// The tools' results are lost, so the program's success is not the whole story.
[[noreturn]] void endUnfinished(ProgramEnd end) {
  constexpr int kHipxFailed = 125;
  endLike(end.status == 0 ? ProgramEnd{kHipxFailed, 0} : end);
}

}  // namespace

bool Watchdog::start(double giveUpSeconds) {
  giveUpSeconds_ = host_.channel().lifeline.giveUpSeconds = giveUpSeconds;
  const auto body = [](void* self) -> void* { return static_cast<Watchdog*>(self)->run(), nullptr; };
  return startBackgroundThread("hipx-watchdog", body, this);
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

void Watchdog::judge(double stuckSeconds) {
  std::atomic<uint32_t>& state = host_.channel().lifeline.hostState;
  const bool isOverdue = giveUpSeconds_ > 0 && stuckSeconds >= giveUpSeconds_;
  if (const std::optional<ProgramEnd> end = programEnd()) {
    if (state == bridge::kAbandoned) endLike(*end);
    if (state == bridge::kFinished) {
      if (!isOverdue) return;
      dprintf(STDERR_FILENO,
              "hipx: the tools have not finished after %g s (HIPX_HOOK_TIMEOUT sets this limit)\n",
              giveUpSeconds_);
      endUnfinished(*end);
    }
    // A hook's answer is of no use now, so it gets little time. Other code may be writing the tool's output.
    const bool isInHook = host_.runningSubscription.load() != 0;
    if (!isOverdue && !(isInHook && stuckSeconds >= kSecondsToOutliveProgram)) return;
    complain("the program has ended", stuckSeconds);
    endUnfinished(*end);
  }
  const bool hasAttached = host_.channel().settings[0] != 0;
  if (state == bridge::kAbandoned) return hasAttached ? endUnfinished({0, 0}) : void();
  if (isOverdue) {
    complain("the program goes on without TypeScript hooks (HIPX_HOOK_TIMEOUT sets this limit)",
             stuckSeconds);
    host_.channel().lifeline.gaps.add(HIPX_GAP_HOOKS, 0,
                                      "the program went on without TypeScript hooks, as one hung", 1);
    state = bridge::kAbandoned;
  } else if (stuckSeconds == kWarnSeconds) {
    complain("the program is waiting for it", stuckSeconds);
  }
}

// Counts ticks, not time, so that a stopped job or a suspended machine is not taken for a hang.
void Watchdog::run() {
  uint64_t progress = 0;
  for (double stuck = 0;;) {
    std::this_thread::sleep_for(std::chrono::duration<double>(kTickSeconds));
    host_.channel().lifeline.heartbeat++;
    const uint64_t output = host_.channel().lifeline.hostState == bridge::kFinished ? kibibytesWritten() : 0;
    const uint64_t before = std::exchange(progress, host_.progress + host_.channel().hooksReturned + output);
    const bool hasMoved = progress != before;
    if (hasMoved || pauses_ > 0 || !(host_.isAwaited() || programEnd())) {
      stuck = 0;
    } else if (!isWaitingToPrint()) {
      stuck += kTickSeconds;
      judge(stuck);
    }
  }
}

}  // namespace hipx::addon
