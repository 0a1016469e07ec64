#include "gpu/activity/delivery.h"

#include <condition_variable>
#include <deque>

#include "common/background_thread.h"
#include "common/exception_barrier.h"
#include "common/guarded.h"
#include "common/messages.h"
#include "gpu/queues/dispatch_timing.h"

namespace hipx::gpu {

hooks::Listeners activityListeners;

namespace {

constexpr size_t kMaxBatch = 1024;
constexpr size_t kMaxBacklog = 16384;

std::atomic<bool> isBacklogFull{false};

struct Backlog {
  Backlog() { isBacklogFull = false; }

  std::condition_variable changed;
  std::deque<Activity> records;
  bool hasThread = false;
  uint64_t lost = 0;
};
Guarded<Backlog> undelivered{InChild::Fresh};

void notify(const std::vector<Activity>& records) {
  const std::vector<hipx_activity> plain(records.begin(), records.end());
  activityListeners.forEach([&](void*, auto deliver) {
    hipx_activity_batch batch{sizeof batch, static_cast<uint32_t>(plain.size()), sizeof(hipx_activity),
                              plain.data()};
    deliver(&batch);
  });
}

void* deliverForEver(void*) {
  for (;;) {
    auto backlog = undelivered.lock();
    backlog->changed.wait(backlog, [&] { return !backlog->records.empty(); });
    const auto end =
        backlog->records.begin() + static_cast<ptrdiff_t>(std::min(backlog->records.size(), kMaxBatch));
    // They stay outstanding, for a flush, until the listeners have returned.
    const std::vector<Activity> batch(std::make_move_iterator(backlog->records.begin()),
                                      std::make_move_iterator(end));
    backlog->records.erase(backlog->records.begin(), end);
    if (backlog->records.size() < kMaxBacklog && isBacklogFull.exchange(false)) backlog->changed.notify_all();
    backlog.unlock();
    notify(batch);
  }
}

}  // namespace

void deliverActivity(Activity&& record) {
  const auto backlog = undelivered.lock();
  if (!backlog->hasThread)
    backlog->hasThread = startBackgroundThread("hipx-activity", persistently<deliverForEver>);
  if (!backlog->hasThread) return void(backlog->lost++);
  backlog->records.push_back(std::move(record));
  if (backlog->records.size() >= kMaxBacklog) isBacklogFull = true;
  if (backlog->records.size() == 1) backlog->changed.notify_all();
}

void noteLostActivity() { undelivered.lock()->lost++; }

void awaitRoomForActivity() {
  if (!isBacklogFull.load(std::memory_order_relaxed)) return;
  auto backlog = undelivered.lock();
  // Not for ever: the listener may be waiting for this very thread.
  backlog->changed.wait_for(backlog, std::chrono::seconds(1), [] { return !isBacklogFull; });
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
  return outstanding + std::exchange(undelivered.lock()->lost, 0);
}

}  // namespace hipx::gpu
