#include "gpu/counters/gate.h"

#include <array>

#include "common/immortal.h"
#include "common/messages.h"
#include "gpu/dispatch_timing.h"
#include "gpu/lifecycle.h"

namespace hipx::gpu::counters {
namespace {

using Clock = std::chrono::steady_clock;

// After this long, what keeps a kernel from its turn may well be waiting for that kernel.
constexpr std::chrono::seconds kPatience{10};

// By topology node. Should two GPUs ever share a gate, they only take turns needlessly.
struct Gates : std::array<Gate, 64> {
  Gates() {
    onHsaPhase(HsaPhase::ShutDown, [] {
      for (Gate& gate : immortal<Gates>()) new (&gate) Gate();
    });
  }
};

std::atomic<int> turnsWaiting{0};

}  // namespace

Gate& Gate::of(const Device& gpu) { return immortal<Gates>()[gpu.node % immortal<Gates>().size()]; }

std::function<void()> Gate::guard(Submission& submission, std::function<void()> onOverlap) {
  const hsa_signal_t reached = takeSignal();
  const hsa_signal_t go = takeSignal();
  if (reached.handle == 0 || go.handle == 0) {
    recycleSignal(reached);
    recycleSignal(go);
    return nullptr;
  }
  const bool isAlone = onOverlap != nullptr;
  if (isAlone) counted_++;
  submission.addBefore({makeBarrier({}, reached), makeBarrier(go, {})});
  timingWatcher().afterEachLook(admitAtAllGates);
  timingWatcher().watch(reached, submission.queue.id, [this, reached, go, onOverlap = std::move(onOverlap)] {
    recycleSignal(reached);
    arrive({go, onOverlap});
  });
  return [this, go, isAlone] {
    recycleSignal(go);
    leave(isAlone);
  };
}

void Gate::passUnguarded(Submission& submission) {
  unguarded_++;
  submission.whenEnded.emplace_back([this](const DeviceTimes&) { unguarded_--; });
}

void Gate::arrive(Turn turn) {
  const std::lock_guard lock(mutex_);
  if (ready_.empty()) lastProgress_ = Clock::now();
  ready_.push_back(std::move(turn));
  turnsWaiting++;
}

void Gate::leave(bool wasAlone) {
  const std::lock_guard lock(mutex_);
  if (wasAlone) counted_--;
  if (wasAlone) isTaken_ = false;
  if (!wasAlone) sharing_--;
  lastProgress_ = Clock::now();
}

void Gate::admitAtAllGates() {
  if (turnsWaiting == 0) return;
  for (Gate& gate : immortal<Gates>()) gate.admit();
}

bool Gate::mayStart(const Turn& turn) {
  const bool isStuck = Clock::now() - lastProgress_ > kPatience;
  if (isTaken_) {
    static std::atomic<bool> hasWarned{false};
    if (isStuck && !hasWarned.exchange(true)) {
      warn(
          "a counted kernel has kept others waiting for %lld s. Counted kernels run alone, so one that waits "
          "for "
          "another kernel never ends: leave it out of the kernels to count",
          static_cast<long long>(kPatience.count()));
    }
    return false;
  }
  if (turn.onOverlap == nullptr || (sharing_ == 0 && unguarded_ == 0)) return true;
  if (isStuck) turn.onOverlap();
  return isStuck;
}

void Gate::admit() {
  const std::lock_guard lock(mutex_);
  while (!ready_.empty() && mayStart(ready_.front())) {
    isTaken_ = ready_.front().onOverlap != nullptr;
    if (!isTaken_) sharing_++;
    storeSignal(ready_.front().go, 0);
    ready_.pop_front();
    turnsWaiting--;
    lastProgress_ = Clock::now();
  }
}

}  // namespace hipx::gpu::counters
