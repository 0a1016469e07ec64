#include "gpu/activity/gate.h"

#include <array>

#include "common/immortal.h"
#include "common/messages.h"
#include "gpu/devices/lifecycle.h"
#include "gpu/queues/dispatch_timing.h"

namespace hipx::gpu::counters {
namespace {

using Clock = std::chrono::steady_clock;

// After this long, what keeps a kernel from its turn may well be waiting for that kernel.
constexpr std::chrono::seconds kStuckAfter{10};

// By topology node. Should two GPUs ever share a gate, they only take turns needlessly.
struct Gates : std::array<Gate, 64> {
  Gates() {
    onHsaPhase(HsaPhase::ShutDown, [] {
      for (Gate& gate : immortal<Gates>()) gate.dropWaiting();
    });
  }
};

std::atomic<int> turnsWaiting{0};

}  // namespace

class Gate::Turn {
 public:
  Turn(Gate& gate, const Queue& queue, hsa_signal_t go, std::function<void()> onOverlap)
      : gate(gate), queue(queue), go(go), onOverlap(std::move(onOverlap)) {
    if (isAlone()) gate.counted_++;
  }

  ~Turn() {
    if (isAlone()) gate.counted_--;
    if (!isAdmitted) return;
    const std::lock_guard lock(gate.mutex_);
    if (isAlone()) gate.isTaken_ = false;
    if (!isAlone()) gate.sharing_--;
    gate.lastProgress_ = Clock::now();
  }

  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  bool isAlone() const { return onOverlap != nullptr; }

  Gate& gate;
  const Queue& queue;
  const hsa_signal_t go;
  const std::function<void()> onOverlap;
  bool isAdmitted = false;
  uint64_t exemptEndedBefore = 0;  // on other queues, when it was admitted
};

Gate& Gate::of(const Device& gpu) { return immortal<Gates>()[gpu.node % immortal<Gates>().size()]; }

std::shared_ptr<Gate::Turn> Gate::guard(Submission& submission, std::function<void()> onOverlap) {
  const hsa_signal_t reached = takeSignal();
  const hsa_signal_t go = takeSignal();
  if (reached.handle == 0 || go.handle == 0) {
    recycleSignal(reached);
    recycleSignal(go);
    return nullptr;
  }
  auto turn = std::make_shared<Turn>(*this, submission.queue, go, std::move(onOverlap));
  timingWatcher().afterEachCheck(admitAtAllGates);
  submission.before.reserve(submission.before.size() + 2);
  timingWatcher().watch(reached, submission.queue.id, [this, reached, turn] {
    recycleSignal(reached);
    arrive(turn);
  });
  submission.addBefore({makeBarrier({}, reached), makeBarrier(go, {})});
  return turn;
}

void Gate::leave(const Turn& turn) {
  recycleSignal(turn.go);
  if (turn.isAlone() && turn.gate.sumOverOtherQueues(turn, &Queue::exemptSubmitted) != turn.exemptEndedBefore)
    turn.onOverlap();
}

void Gate::passExempt(Submission& submission) {
  Queue& queue = submission.queue;
  submission.whenEnded.push_back({[&queue](const DeviceTimes&) { queue.exemptEnded++; }});
  queue.exemptSubmitted++;
}

uint64_t Gate::sumOverOtherQueues(const Turn& turn, std::atomic<uint64_t> Queue::* total) const {
  uint64_t sum = 0;
  for (const Queue* queue = firstQueue(); queue != nullptr; queue = queue->next) {
    if (queue != &turn.queue && queue->exemptSubmitted != 0 && &of(*queue->device) == this)
      sum += queue->*total;
  }
  return sum;
}

void Gate::passUnguarded(Submission& submission) {
  Queue& queue = submission.queue;
  submission.whenEnded.push_back({[&queue](const DeviceTimes&) { queue.unguardedDispatches--; }});
  queue.unguardedDispatches++;
}

bool Gate::hasUnguardedKernels() const {
  for (const Queue* queue = firstQueue(); queue != nullptr; queue = queue->next) {
    if (queue->unguardedDispatches > 0 && &of(*queue->device) == this) return true;
  }
  return false;
}

void Gate::arrive(std::shared_ptr<Turn> turn) {
  const std::lock_guard lock(mutex_);
  if (ready_.empty()) lastProgress_ = Clock::now();
  ready_.push_back(std::move(turn));
  turnsWaiting++;
}

void Gate::dropWaiting() {
  const std::lock_guard lock(mutex_);
  turnsWaiting -= static_cast<int>(ready_.size());
  ready_.clear();
}

void Gate::admitAtAllGates() {
  if (turnsWaiting == 0) return;
  for (Gate& gate : immortal<Gates>()) gate.admit();
}

bool Gate::mayStart(const Turn& turn) {
  const bool isStuck = Clock::now() - lastProgress_ > kStuckAfter;
  if (isTaken_) {
    static std::atomic<bool> hasWarned{false};
    if (isStuck && !hasWarned.exchange(true)) {
      warn(
          "a counted kernel has kept others waiting for %lld s. Counted kernels run alone, so one that waits "
          "for another kernel never ends: leave it out of the kernels to count",
          static_cast<long long>(kStuckAfter.count()));
    }
    return false;
  }
  if (!turn.isAlone() || (sharing_ == 0 && !hasUnguardedKernels())) return true;
  if (isStuck) turn.onOverlap();
  return isStuck;
}

void Gate::admit() {
  std::list<std::shared_ptr<Turn>> admitted;  // released only after the lock
  const std::lock_guard lock(mutex_);
  while (!ready_.empty() && mayStart(*ready_.front())) {
    Turn& turn = *ready_.front();
    turn.isAdmitted = true;
    isTaken_ = turn.isAlone();
    if (isTaken_) turn.exemptEndedBefore = sumOverOtherQueues(turn, &Queue::exemptEnded);
    if (!isTaken_) sharing_++;
    storeSignal(turn.go, 0);
    admitted.splice(admitted.end(), ready_, ready_.begin());
    turnsWaiting--;
    lastProgress_ = Clock::now();
  }
}

}  // namespace hipx::gpu::counters
