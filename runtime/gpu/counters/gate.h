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

#include "gpu/packets.h"

namespace hipx::gpu::counters {

class Gate {
 public:
  static Gate& of(const Device& gpu);

  // Adds the barriers. Gives what must be called once the kernel, and any packet that reads counters, has
  // ended; or nothing if HSA has no signals left. `onOverlap` is for a kernel that must run alone, and is
  // called if it cannot.
  std::function<void()> guard(Submission& submission, std::function<void()> onOverlap = nullptr);

  // For a kernel that needs no turn, as nothing is being counted. A counted one that comes later waits for
  // it.
  void passUnguarded(Submission& submission);

  bool hasCountedKernels() const { return counted_.load(std::memory_order_relaxed) != 0; }

 private:
  struct Turn {
    hsa_signal_t go;
    std::function<void()> onOverlap;
  };

  static void admitAtAllGates();
  void arrive(Turn turn);
  void leave(bool wasAlone);
  void admit();
  bool mayStart(const Turn& turn);

  std::mutex mutex_;
  std::list<Turn> ready_;
  int sharing_ = 0;
  bool isTaken_ = false;
  std::chrono::steady_clock::time_point lastProgress_;
  std::atomic<int> counted_{0};  // these two are in flight
  std::atomic<int> unguarded_{0};
};

}  // namespace hipx::gpu::counters
