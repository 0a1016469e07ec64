// Runs the queues of all GPUs.
//
// Doorbells and signals are plain memory, so they have to be polled. One thread at a time does that,
// less and less often while nothing happens. A thread that finds a job runs it at once and leaves the
// polling to another. Every running job has its own thread, since kernels may wait for each other.
#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "queues/queue.h"

namespace vgpu {

class Scheduler {
 public:
  void add(Queue& queue);

  // Cancels the queue's jobs, and returns when they have ended.
  void remove(Queue& queue);

  // The program is about to sleep, perhaps on work that it has just submitted.
  void pollSoon() { pollNow_.notify_all(); }

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  [[noreturn]] void work();
  void advanceQueues();
  void runNewestJob(Lock& lock);
  void sleepUntilNextPoll(Lock& lock);
  void recruitThread();

  std::mutex mutex_;
  std::condition_variable pollNow_, threadWanted_, jobEnded_;
  std::map<Queue*, u32> runningJobs_;  // has every queue
  std::vector<Job> readyJobs_;
  std::thread::id poller_;
  u32 spareThreads_ = 0;
  bool recruiting_ = false;
  Clock::time_point lastActivity_;
};

}  // namespace vgpu
