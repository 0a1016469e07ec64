#include "gpu/activity/delivery.h"

#include <condition_variable>
#include <deque>

#include "common/background_thread.h"
#include "common/exception_barrier.h"
#include "common/gaps.h"
#include "common/guarded.h"
#include "common/hook_time_limit.h"
#include "common/messages.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for the bounds of this library's code
extern "C" const char __ehdr_start[] __attribute__((visibility("hidden")));
extern "C" const char __etext[] __attribute__((visibility("hidden")));
// NOLINTEND(bugprone-reserved-identifier)

namespace hipx::gpu {

hooks::Listeners activityListeners;
hooks::Listeners submissionListeners;
hooks::Listeners faultListeners;

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr size_t kMaxBatch = 1024;
constexpr size_t kMaxBacklog = 16384;

std::atomic<bool> isBacklogFull{false};

// Grows as a tool's C++ hook is called and as it returns, so it is odd while one runs.
std::atomic<uint64_t> hookSteps{0};
thread_local bool isDeliveringThread = false;

struct Backlog {
  Backlog() {
    isBacklogFull = false;
    hookSteps = 0;
  }

  std::condition_variable changed;
  std::deque<Activity> records;
  bool hasThread = false;
  uint64_t lost = 0;
  uint64_t added = 0;
  uint64_t delivered = 0;
};
Guarded<Backlog> undelivered{InChild::Fresh};

void notify(std::vector<Activity>& records) {
  for (Activity& moved : records)
    moved.arguments = moved.arguments != nullptr ? moved.argumentBytes() : nullptr;
  const std::vector<hipx_activity> plain(records.begin(), records.end());
  activityListeners.forEach([&](void* isTools, auto deliver) {
    hipx_activity_batch batch{sizeof batch, static_cast<uint32_t>(plain.size()), sizeof(hipx_activity),
                              plain.data()};
    if (isTools == nullptr) return deliver(&batch);
    deliverToTool(batch, [&](hipx_activity_batch& part) { deliver(&part); });
  });
}

void* deliverForEver(void*) {
  isDeliveringThread = true;
  for (;;) {
    auto backlog = undelivered.lock();
    backlog->changed.wait(backlog, [&] { return !backlog->records.empty(); });
    const auto end =
        backlog->records.begin() + static_cast<ptrdiff_t>(std::min(backlog->records.size(), kMaxBatch));
    // They stay outstanding, for a flush, until the listeners have returned.
    std::vector<Activity> batch(std::make_move_iterator(backlog->records.begin()),
                                std::make_move_iterator(end));
    backlog->records.erase(backlog->records.begin(), end);
    if (backlog->records.size() < kMaxBacklog && isBacklogFull.exchange(false)) backlog->changed.notify_all();
    backlog.unlock();
    survives([&] { notify(batch); });
    const size_t count = std::exchange(batch, {}).size();
    backlog.lock();
    backlog->delivered += count;
    backlog->changed.notify_all();
  }
}

// Waits until listeners have had the records that are ready now. False if a C++ hook hangs: it may be waiting
// for this very thread. TypeScript hooks have a watchdog of their own. Counts pauses, not time, so that a
// stopped job is not taken for a hang.
bool awaitListeners(double limitSeconds) {
  static uint64_t hungAt = 0;
  constexpr auto kPause = 100ms;
  auto backlog = undelivered.lock();
  const auto haveAll = [&, ready = backlog->added] { return backlog->delivered >= ready; };
  for (std::chrono::duration<double> stuck{}; !haveAll();) {
    const uint64_t step = hookSteps;
    if (isDeliveringThread || (step == hungAt && step != 0)) return false;
    backlog->changed.wait_for(backlog, kPause, haveAll);
    stuck = step % 2 == 1 && hookSteps == step ? stuck + kPause : 0s;
    if (limitSeconds > 0 && stuck.count() >= limitSeconds) hungAt = step;
  }
  return true;
}

}  // namespace

// Those of libhipx_sdk itself pass records on to TypeScript or to a trace.
hipx_handle addActivityListener(const hipx_listener& listener) {
  const char* code = reinterpret_cast<const char*>(listener.callback);
  const bool isOwn = code >= __ehdr_start && code < __etext;
  return activityListeners.add(listener, isOwn ? nullptr : std::make_shared<bool>(true));
}

void deliverToTool(const hipx_activity_batch& batch, const std::function<void(hipx_activity_batch&)>& hook) {
  constexpr uint32_t kLargestPart = 32;
  for (uint32_t done = 0, size = 1; done < batch.count;) {
    hipx_activity_batch part{batch.size, std::min(size, batch.count - done), batch.stride,
                             batch.records + done};
    done += part.count;
    const auto start = Clock::now();
    hookSteps++;
    hook(part);
    hookSteps++;
    size = Clock::now() - start < 10ms ? std::min(2 * size, kLargestPart) : 1;
  }
}

void deliverActivity(Activity&& record) {
  const auto backlog = undelivered.lock();
  if (!backlog->hasThread)
    backlog->hasThread = startBackgroundThread("hipx-activity", persistently<deliverForEver>);
  if (!backlog->hasThread) return void(backlog->lost++);
  backlog->records.push_back(std::move(record));
  backlog->added++;
  if (backlog->records.size() >= kMaxBacklog) isBacklogFull = true;
  if (backlog->records.size() == 1) backlog->changed.notify_all();
}

void noteLostActivity() {
  countGap(HIPX_GAP_DEVICE_WORK, 1, "some kernels or copies could not be followed to their end");
  undelivered.lock()->lost++;
}

void awaitRoomForActivity() {
  if (!isBacklogFull.load(std::memory_order_relaxed)) return;
  auto backlog = undelivered.lock();
  // Not for ever: the listener may be waiting for this very thread.
  backlog->changed.wait_for(backlog, std::chrono::seconds(1), [] { return !isBacklogFull; });
}

void awaitRoomOutsideHipCalls(bool isHidden) {
  if (!isBacklogFull.load(std::memory_order_relaxed) || isHidden) return;
  if (currentSubmitter(isHidden)->callId == 0) awaitRoomForActivity();
}

// Without hipx a program may exit while a kernel runs, so the GPU gets only a while, and that only once.
void flushBeforeEnd() {
  static std::atomic<uint64_t> reported{0};
  if (activityListeners.empty()) return;
  hurryTiming();
  const uint64_t period = endPeriod();
  uint64_t left = awaitOutstanding(period, reported == 0 && !isDeliveringThread ? 5s : 100ms);
  bool haveListenersAll = true;
  // More work may end while the listeners catch up.
  for (uint64_t before = 0; left != 0 && left != before && haveListenersAll;) {
    haveListenersAll = awaitListeners(hookTimeLimitSeconds());
    before = std::exchange(left, awaitOutstanding(period, 0s));
  }
  const uint64_t missing = left + undelivered.lock()->lost;
  if (missing <= reported) return;
  reported = missing;
  const auto count = static_cast<unsigned long long>(missing);
  if (haveListenersAll) return warn("%llu kernels or copies had not ended, and have no record", count);
  if (isDeliveringThread)
    return warn("%llu records are not delivered, as an onActivity hook ends the run", count);
  warn(
      "%llu records are not delivered, as an onActivity hook has not returned after %g s "
      "(HIPX_HOOK_TIMEOUT sets this limit)",
      count, hookTimeLimitSeconds());
}

}  // namespace hipx::gpu

uint64_t hipx_flush_activity(uint64_t limitNanoseconds) {
  using namespace hipx::gpu;
  constexpr std::chrono::nanoseconds kLongest = std::chrono::hours(24 * 365);
  const hipx::detail::Preserved preserved(hipx::hooks::currentThread());
  const std::chrono::nanoseconds limit(std::min<uint64_t>(limitNanoseconds, kLongest.count()));
  hurryTiming();
  const uint64_t outstanding = awaitOutstanding(endPeriod(), limit);
  return outstanding + std::exchange(undelivered.lock()->lost, 0);
}
