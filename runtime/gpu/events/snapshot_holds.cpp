// Holds a queue on each side of a dispatch, while its snapshots are taken.
#include <algorithm>
#include <list>
#include <set>

#include "common/exception_barrier.h"
#include "common/guarded.h"
#include "common/immortal.h"
#include "common/polling.h"
#include "gpu/activity/batch_copies.h"
#include "gpu/devices/completions.h"
#include "gpu/events/snapshot_log.h"
#include "gpu/events/snapshots.h"
#include "gpu/queues/packets.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

constexpr std::chrono::milliseconds kLongestHelp{1};

struct Request {
  AwaitedDispatch dispatch;
  std::weak_ptr<Snapshot> snapshot;
  const Snapshot* owner;
};

Guarded<std::list<Request>> allRequests;
std::atomic<size_t> requestCount{0};

struct SnapshotWatcher : SignalWatcher {
  SnapshotWatcher() : SignalWatcher("hipx-snapshots", true) { afterEachCheck(supplyLogs); }
};

// The dispatches that barriers hold or will hold, by number.
struct Holds : std::set<uint64_t> {
  uint64_t last = 0;
};
Guarded<Holds> allHolds{InChild::Fresh};

// Lives until the last copy around a dispatch has been made, or can no longer be.
class Hold {
 public:
  Hold(std::vector<std::shared_ptr<Snapshot>> snapshots, Submission& submission, uint32_t kernargSize)
      : snapshots_(std::move(snapshots)) {
    if (any(&Snapshot::wantsTouched)) logged_.emplace(submission, kernargSize);
    const auto holds = allHolds.lock();
    holds->insert(number_ = ++holds->last);
  }

  ~Hold() {
    for (const auto& snapshot : snapshots_)
      snapshot->giveUp("its queue was destroyed before the kernel ended");
    allHolds.lock()->erase(number_);
  }

  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;

  bool hasWorkBefore() const { return any(&Snapshot::hasRanges) || (logged_ && logged_->needsBeginning()); }

  void take(Snapshot::Moment moment) {
    if (logged_) snapshots_.front()->whileCopying([&] { useLog(moment); });
    for (const auto& snapshot : snapshots_) snapshot->take(moment, Caches::Flushed);
  }

 private:
  bool any(bool (Snapshot::*test)() const) const {
    return std::any_of(snapshots_.begin(), snapshots_.end(), std::mem_fn(test));
  }

  void useLog(Snapshot::Moment moment) {
    if (moment == Snapshot::kBefore) return logged_->begin();
    const Snapshot::Touched touched = logged_->collect();
    for (const auto& snapshot : snapshots_) snapshot->putTouched(touched, logged_->failure());
  }

  const std::vector<std::shared_ptr<Snapshot>> snapshots_;
  std::optional<LoggedDispatch> logged_;
  uint64_t number_ = 0;
};

// ROCr may put a copy of the program's in the queue that ours need, and there it would wait for a kernel that
// is waiting for ours. So it is not submitted until the dispatches before it have been let through.
void awaitEarlierHolds() {
  using namespace std::chrono_literals;
  uint64_t latest = UINT64_MAX;
  const auto haveEnded = [&] {
    const auto holds = allHolds.lock();
    latest = std::min(latest, holds->last);
    return holds->empty() || *holds->begin() > latest;
  };
  pollUntil(haveEnded, 60s);  // the kernel may in turn be waiting for this very copy
}

int enterCopy(hipx_call* call, const hipx_site*) {
  const detail::Preserved preserved(*call->thread);
  awaitEarlierHolds();
  return 0;
}

std::vector<std::shared_ptr<Snapshot>> claimSnapshots(const Submission& submission, const Kernel& kernel,
                                                      uint32_t& kernargSize) {
  SeenDispatch seen(submission, kernel);
  std::vector<std::shared_ptr<Snapshot>> claimed;
  const auto requests = allRequests.lock();
  for (auto each = requests->begin(); each != requests->end();) {
    const bool isIt = seen.claims(each->dispatch);
    if (auto snapshot = isIt ? each->snapshot.lock() : nullptr) claimed.push_back(std::move(snapshot));
    if (isIt) kernargSize = std::max(kernargSize, each->dispatch.kernel->kernel.kernargSize);
    each = isIt ? requests->erase(each) : std::next(each);
  }
  requestCount = requests->size();
  return claimed;
}

void holdAroundDispatch(Submission& submission) {
  if (requestCount == 0 || !submission.isDispatch() || submission.isHidden()) return;
  const Kernel* kernel = kernelAt(submission.packet.dispatch.kernel_object);
  if (kernel == nullptr || submission.refuses("no snapshot can be taken")) return;
  uint32_t kernargSize = kernel->kernargSize;  // a copy with probes may not state it
  const auto snapshots = claimSnapshots(submission, *kernel, kernargSize);
  if (snapshots.empty()) return;

  const std::array reached{takeSignal(), takeSignal()};
  const std::array gates{takeSignal(), takeSignal()};
  const hsa_signal_t passed = takeSignal();
  const std::array all{reached[0], reached[1], gates[0], gates[1], passed};
  const auto recycleAll = [all] { std::for_each(all.begin(), all.end(), recycleSignal); };
  if (std::any_of(all.begin(), all.end(), [](hsa_signal_t each) { return each.handle == 0; }))
    return recycleAll();

  const auto hold = std::make_shared<Hold>(snapshots, submission, kernargSize);
  const bool holdsBefore = hold->hasWorkBefore();
  if (holdsBefore) {
    submission.addBefore({makeBarrier({}, reached[0], HSA_FENCE_SCOPE_SYSTEM),
                          makeBarrier(gates[0], {}, HSA_FENCE_SCOPE_SYSTEM)});
  } else {
    hold->take(Snapshot::kBefore);
  }
  submission.addAfter({makeBarrier({}, reached[1], HSA_FENCE_SCOPE_SYSTEM), makeBarrier(gates[1], passed)});
  auto& watcher = immortal<SnapshotWatcher>();
  for (const Snapshot::Moment moment : {Snapshot::kBefore, Snapshot::kAfter}) {
    if (moment == Snapshot::kBefore && !holdsBefore) continue;
    watcher.watch(reached[moment], submission.queue.id, [moment, hold, gate = gates[moment]] {
      survives([&] { hold->take(moment); });
      storeSignal(gate, 0);
    });
  }
  watcher.watch(passed, submission.queue.id, recycleAll);
  if (!snapshots.front()->expectsHelp()) watcher.hurry();
}

}  // namespace

void Snapshot::prepare() { hipx_remove(trackSubmitters()); }

bool Snapshot::helpToTake(std::chrono::nanoseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  const auto isTaken = [this] { return momentsTaken_ == 2; };
  auto& watcher = immortal<SnapshotWatcher>();
  const auto help = [&] { return watcher.checkHere(), isTaken(); };
  if (yieldUntil(help, std::min<std::chrono::nanoseconds>(limit, kLongestHelp))) return true;
  watcher.hurry();
  std::unique_lock lock(mutex_);
  return wasTaken_.wait_until(lock, deadline, isTaken);
}

void Snapshot::await(AwaitedDispatch dispatch, bool willHelp) {
  expectsHelp_ = willHelp;
  submitters_ = trackSubmitters();
  [[maybe_unused]] static const bool isInstalled = [] {
    setPacketHandler(PacketStage::Snapshot, holdAroundDispatch);
    hooks::track<enterCopy, nullptr>(hooks::findFunctions("hsa_amd_memory_async_copy*"));
    beforeBatchCopies(awaitEarlierHolds);
    return true;
  }();
  const auto requests = allRequests.lock();
  requests->push_back({std::move(dispatch), weak_from_this(), this});
  requestCount = requests->size();
}

void Snapshot::withdraw() {
  if (submitters_ == 0) return;
  hipx_remove(std::exchange(submitters_, 0));
  const auto requests = allRequests.lock();
  requests->remove_if([this](const Request& request) { return request.owner == this; });
  requestCount = requests->size();
}

}  // namespace hipx::gpu
