// Copies of memory from just before and just after a kernel.
//
// A barrier on each side of the dispatch holds its queue while a thread of hipx's copies. The thread that
// launched it may help, but nothing depends on that, as HIP may keep it waiting for the kernel.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>

#include "gpu/calls/device_memory.h"
#include "gpu/queues/awaited_dispatch.h"

namespace hipx::gpu {

class Snapshot : public std::enable_shared_from_this<Snapshot> {
 public:
  enum Moment : uint8_t { kBefore, kAfter };

  // Before the call whose kernels may be wanted. Then it costs little until one is.
  static void prepare();

  // Returns the range's position, or -1.
  int add(uint64_t address, uint64_t size);

  // What the kernel turns out to touch: a hipx_touched, and what follows that.
  struct Touched {
    std::shared_ptr<void> data;
    uint64_t size = 0;
  };
  void askForTouched() { wantsTouched_ = true; }
  bool wantsTouched() const { return wantsTouched_; }
  // Before the last moment is taken.
  void putTouched(Touched touched, const std::string& failure);
  Touched touched() const { return error() == nullptr ? touched_ : Touched(); }

  // Whether anything is copied before the kernel.
  bool hasRanges() const { return !ranges_.empty(); }

  // From now until `withdraw`, it is taken around that dispatch. `willHelp` promises a call of `helpToTake`.
  void await(AwaitedDispatch dispatch, bool willHelp);
  bool expectsHelp() const { return expectsHelp_; }
  void withdraw();

  // Copies at once.
  void take(Moment moment, Caches caches = Caches::InUse);

  // Its time counts as that of copying.
  template <class Work>
  void whileCopying(Work work) {
    copyingNs_ -= nowNs();
    work();
    copyingNs_ += nowNs();
  }

  // How long copying has taken so far.
  std::chrono::nanoseconds timeCopying() const;

  // No more copies will be made.
  void abandon(const char* reason);

  // The same from any thread, once its dispatch has been seen.
  void giveUp(const char* reason);

  bool isSettled() const { return momentsTaken_ == 2 || abandoned_ != nullptr; }

  // True if both copies are made within this time. For a short kernel this thread makes them, which spares
  // waking two threads.
  bool helpToTake(std::chrono::nanoseconds limit);

  // For when the stream has finished. Null if both copies were made.
  const char* error() const;
  const void* data(size_t position, Moment moment) const;

  ~Snapshot();

 private:
  static int64_t nowNs();
  void copy(Moment moment, Caches caches);

  struct Range {
    uint64_t address = 0;
    uint64_t size = 0;
    std::shared_ptr<void> copies[2];
  };

  std::vector<Range> ranges_;
  bool wantsTouched_ = false;
  bool expectsHelp_ = false;
  Touched touched_;
  std::string failure_;
  std::atomic<const char*> abandoned_{nullptr};
  std::atomic<int> momentsTaken_{0};
  std::mutex mutex_;
  std::condition_variable wasTaken_;
  // Each copy subtracts the time of its start and adds that of its end, so this is negative during one.
  std::atomic<int64_t> copyingNs_{0};
  hipx_handle submitters_ = 0;
};

}  // namespace hipx::gpu
