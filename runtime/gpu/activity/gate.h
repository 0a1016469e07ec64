// Counters belong to the GPU, not to a queue, so a counted kernel must run alone.
//
// While counting, each dispatch waits behind two barriers: the first says that its queue has reached it, and
// the second waits for the host. Turns go in that order of readiness. In the order of submission, a kernel
// that still waits for an event from another queue would hold up the very kernel that it waits for.
#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <mutex>

#include "gpu/queues/packets.h"

namespace hipx::gpu::counters {

class Gate {
 public:
  static Gate& of(const Device& gpu);

  // A kernel's place at the gate. It is given up with the last reference, also when its queue is destroyed.
  class Turn;

  // Adds the barriers. Keep the result until the kernel, and any packet that reads counters, has ended, and
  // then call `leave`. Null if HSA has no signals left. `onOverlap` is for a kernel that must run alone, and
  // is called if it cannot.
  std::shared_ptr<Turn> guard(Submission& submission, std::function<void()> onOverlap = nullptr);
  static void leave(const Turn& turn);

  // While nothing is counted, a kernel needs no turn. A counted kernel that comes later still waits for it.
  static void passUnguarded(Submission& submission);

  // For a kernel that waits for other work, or that other work waits for. It takes no turn, and a counted
  // kernel that it may have run beside is told so.
  static void passExempt(Submission& submission);

  // For when HSA has shut down, which frees the signals of the turns that still wait.
  void dropWaiting();

  bool hasCountedKernels() const { return counted_.load(std::memory_order_relaxed) != 0; }

 private:
  static void admitAtAllGates();
  void arrive(std::shared_ptr<Turn> turn);
  void admit();
  bool hasUnguardedKernels() const;
  uint64_t sumOverOtherQueues(const Turn& turn, std::atomic<uint64_t> Queue::* total) const;
  bool mayStart(const Turn& turn);

  std::mutex mutex_;
  std::list<std::shared_ptr<Turn>> ready_;
  int sharing_ = 0;
  bool isTaken_ = false;
  std::chrono::steady_clock::time_point lastProgress_;
  std::atomic<int> counted_{0};  // in flight
};

}  // namespace hipx::gpu::counters
