#include "gpu/activity/delivery.h"

#include <condition_variable>
#include <deque>

#include "common/background_thread.h"
#include "common/exception_barrier.h"
#include "common/forks.h"
#include "common/immortal.h"
#include "common/messages.h"
#include "gpu/queues/dispatch_timing.h"

namespace hipx::gpu {

hooks::Listeners activityListeners;

namespace {

constexpr size_t kMaxBatch = 1024;
constexpr size_t kMaxBacklog = 16384;

struct Backlog {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Activity> records;
  bool hasThread = false;
};
std::atomic<bool> isBacklogFull{false};
std::atomic<uint64_t> lost{0};

void notify(const std::vector<Activity>& records) {
  const std::vector<hipx_activity> plain(records.begin(), records.end());
  activityListeners.forEach([&](void*, auto deliver) {
    hipx_activity_batch batch{sizeof batch, static_cast<uint32_t>(plain.size()), sizeof(hipx_activity),
                              plain.data()};
    deliver(&batch);
  });
}

// The records are the parent's, and the thread is gone.
void forgetBacklog() {
  new (&immortal<Backlog>()) Backlog();
  isBacklogFull = false;
  lost = 0;
}

void* deliverForEver(void*) {
  Backlog& backlog = immortal<Backlog>();
  for (;;) {
    std::unique_lock lock(backlog.mutex);
    backlog.changed.wait(lock, [&] { return !backlog.records.empty(); });
    const auto end =
        backlog.records.begin() + static_cast<ptrdiff_t>(std::min(backlog.records.size(), kMaxBatch));
    // Their tickets go with them, after the listeners have returned.
    const std::vector<Activity> batch(std::make_move_iterator(backlog.records.begin()),
                                      std::make_move_iterator(end));
    backlog.records.erase(backlog.records.begin(), end);
    if (backlog.records.size() < kMaxBacklog && isBacklogFull.exchange(false)) backlog.changed.notify_all();
    lock.unlock();
    notify(batch);
  }
}

}  // namespace

void deliverActivity(Activity&& record) {
  Backlog& backlog = immortal<Backlog>();
  [[maybe_unused]] static const bool isRegistered = (inForkedChild(ForkStage::Activity, forgetBacklog), true);
  const std::lock_guard lock(backlog.mutex);
  if (!backlog.hasThread)
    backlog.hasThread = startBackgroundThread("hipx-activity", persistently<deliverForEver>);
  if (!backlog.hasThread) return noteLostActivity();
  backlog.records.push_back(std::move(record));
  if (backlog.records.size() >= kMaxBacklog) isBacklogFull = true;
  if (backlog.records.size() == 1) backlog.changed.notify_all();
}

void noteLostActivity() { lost++; }

void awaitRoomForActivity() {
  if (!isBacklogFull.load(std::memory_order_relaxed)) return;
  Backlog& backlog = immortal<Backlog>();
  std::unique_lock lock(backlog.mutex);
  // Not for ever: the listener may be waiting for this very thread.
  backlog.changed.wait_for(lock, std::chrono::seconds(1), [] { return !isBacklogFull; });
}

int awaitRoomOutsideHipCalls(hipx_call* call, const hipx_site* site) {
  if (!isBacklogFull.load(std::memory_order_relaxed)) return 0;
  const detail::Preserved preserved(*call->thread);
  const auto submitter = currentSubmitter(site);
  if (!submitter->isHidden && submitter->callId == 0) awaitRoomForActivity();
  return 0;
}

uint64_t flushActivity(std::chrono::nanoseconds limit) {
  timingWatcher().hurry();
  const uint64_t outstanding = awaitOutstanding(limit);
  return outstanding + lost.exchange(0);
}

}  // namespace hipx::gpu
