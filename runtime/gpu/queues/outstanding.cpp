#include "gpu/queues/outstanding.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <map>

#include "common/guarded.h"

namespace hipx::gpu {
namespace {

// No number is used twice, so the child of a fork waits for none of its parent's work.
uint64_t lastPeriod = 0;

std::atomic<uint64_t> total{0};
std::atomic<pid_t> countingProcess{0};

struct Periods {
  Periods() {
    total = 0;
    countingProcess = getpid();
  }

  std::condition_variable emptied;
  std::map<uint64_t, uint64_t> counts;  // of outstanding work, by period
  uint64_t current = ++lastPeriod;
};
Guarded<Periods> periods{InChild::Fresh};

}  // namespace

uint64_t OutstandingWork::awaitWhatHasEnded(std::chrono::milliseconds patience) {
  constexpr timespec kPause{0, 1'000'000};
  uint64_t left = countingProcess == getpid() ? total.load() : 0;
  uint64_t fewest = left;
  for (int inVain = 0; left != 0 && inVain < patience.count(); inVain++) {
    syscall(SYS_nanosleep, &kPause, nullptr);  // not libc's, at which a thread can be cancelled
    left = total;
    if (left < fewest) inVain = 0;
    fewest = std::min(fewest, left);
  }
  return left;
}

OutstandingWork OutstandingWork::begin() {
  const auto all = periods.lock();
  OutstandingWork outstanding;
  all->counts[outstanding.period_ = all->current]++;
  total.store(total + 1, std::memory_order_relaxed);
  return outstanding;
}

OutstandingWork::~OutstandingWork() {
  if (period_ == 0) return;
  const auto all = periods.lock();
  const auto period = all->counts.find(period_);
  if (period == all->counts.end()) return;
  total.store(total - 1, std::memory_order_release);
  if (--period->second != 0 || period_ == all->current) return;
  all->counts.erase(period);
  all->emptied.notify_all();
}

uint64_t endPeriod() {
  const auto all = periods.lock();
  const uint64_t last = std::exchange(all->current, ++lastPeriod);
  if (all->counts[last] == 0) all->counts.erase(last);
  return last;
}

uint64_t awaitOutstanding(uint64_t last, std::chrono::nanoseconds limit) {
  auto all = periods.lock();
  const auto left = [&] {
    uint64_t count = 0;
    for (const auto& [period, inPeriod] : all->counts) count += period <= last ? inPeriod : 0;
    return count;
  };
  all->emptied.wait_for(all, limit, [&] { return left() == 0; });
  return left();
}

}  // namespace hipx::gpu
