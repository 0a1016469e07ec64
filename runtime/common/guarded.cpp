#include "common/guarded.h"

#include <utility>

#include "common/forks.h"

namespace hipx {
namespace {

std::mutex listMutex;
ForkSafeLock* allLocks = nullptr;

}  // namespace

std::unique_lock<std::mutex> ForkSafeLock::takeFirstOrInFork() {
  // Another library's fork handler may make a hooked call while this thread holds the locks for the fork.
  if (isForking && isKept_ && isListed_) return {};
  if (!isListed_.load(std::memory_order_acquire) && !isForking) {
    const auto resumeParent = [] {
      isForking = false;
      releaseUpTo(nullptr);
    };
    onFork(ForkStage::GuardedValues, takeAllBeforeFork, resumeParent, remakeInChild);
    const std::lock_guard lock(listMutex);
    if (!isListed_) next_ = std::exchange(allLocks, this);
    isListed_ = true;
  }
  return std::unique_lock(mutex_);
}

// It never waits for one lock while it holds another, so it need not know the order in which threads nest
// them.
void ForkSafeLock::takeAllBeforeFork() {
  for (;;) {
    listMutex.lock();
    ForkSafeLock* busy = allLocks;
    while (busy != nullptr && (!busy->isKept_ || busy->mutex_.try_lock())) busy = busy->next_;
    if (busy == nullptr) break;
    releaseUpTo(busy);
    const std::lock_guard untilFree(busy->mutex_);
  }
  isForking = true;
}

void ForkSafeLock::releaseUpTo(const ForkSafeLock* end) {
  for (ForkSafeLock* each = allLocks; each != end; each = each->next_) {
    if (each->isKept_) each->mutex_.unlock();
  }
  listMutex.unlock();
}

void ForkSafeLock::remakeInChild() {
  isForking = false;
  new (&listMutex) std::mutex();
  for (ForkSafeLock* each = allLocks; each != nullptr; each = each->next_) {
    new (&each->mutex_) std::mutex();
    if (!each->isKept_) each->value_ = nullptr;
  }
}

}  // namespace hipx
