#include "queues/scheduler.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "driver/settings.h"

namespace vgpu {
namespace {

// Work that arrives after a pause waits for at most this share of the pause, within these bounds.
constexpr int kPauseToDelayRatio = 16;
constexpr std::chrono::nanoseconds kShortestDelay = std::chrono::microseconds(15);
constexpr std::chrono::nanoseconds kLongestDelay = std::chrono::milliseconds(8);
constexpr unsigned long kTimerSlackNanoseconds = 2000;

// The program's signals must go to its own threads.
template <class Body>
bool startThreadWithoutSignals(Body body) {
  sigset_t blocked, previous;
  sigfillset(&blocked);
  for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  bool started = true;
  try {
    std::thread thread(body);
    pthread_setname_np(thread.native_handle(), "vgpu-queues");
    thread.detach();
  } catch (const std::system_error& error) {
    report("cannot start a thread: %s", error.what());
    started = false;
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return started;
}

}  // namespace

void Scheduler::add(Queue& queue) {
  Lock lock(mutex_);
  runningJobs_[&queue] = 0;
  lastActivity_ = Clock::now();
  if (poller_ == std::thread::id()) recruitThread();
  pollSoon();
}

void Scheduler::remove(Queue& queue) {
  queue.stop();
  Lock lock(mutex_);
  auto belongsToQueue = [&](const Job& job) { return job.queue == &queue; };
  readyJobs_.erase(std::remove_if(readyJobs_.begin(), readyJobs_.end(), belongsToQueue), readyJobs_.end());
  jobEnded_.wait(lock, [&] { return runningJobs_[&queue] == 0; });
  runningJobs_.erase(&queue);
  queue.abandonJobs();
}

void Scheduler::recruitThread() {
  if (recruiting_) return;
  if (spareThreads_ > 0) {
    recruiting_ = true;
    threadWanted_.notify_one();
  } else {
    recruiting_ = startThreadWithoutSignals([this] { work(); });
  }
}

void Scheduler::work() {
  prctl(PR_SET_TIMERSLACK, kTimerSlackNanoseconds);
  const std::thread::id self = std::this_thread::get_id(), nobody;
  Lock lock(mutex_);
  recruiting_ = false;
  for (bool ranJob = false;;) {
    advanceQueues();
    // After a job more work is likely, and the poller may have begun a long sleep.
    const bool takesOver = std::exchange(ranJob, !readyJobs_.empty());
    if (ranJob) {
      if (poller_ == self) poller_ = nobody;
      if (poller_ == nobody || readyJobs_.size() > 1) recruitThread();
      runNewestJob(lock);
    } else if (takesOver || poller_ == self || poller_ == nobody) {
      poller_ = self;
      sleepUntilNextPoll(lock);
    } else {
      spareThreads_++;
      threadWanted_.wait(lock, [this] { return recruiting_; });
      spareThreads_--;
      recruiting_ = false;
    }
  }
}

void Scheduler::advanceQueues() {
  // One queue's packet may be what another was waiting for.
  for (bool advanced = true; advanced;) {
    advanced = false;
    for (auto& entry : runningJobs_) {
      Queue& queue = *entry.first;
      if (!queue.stopped() && !queue.suspended())
        queue.guarded([&] { advanced |= queue.advance(readyJobs_); });
    }
    if (advanced) lastActivity_ = Clock::now();
  }
}

// Jobs that are ready together may run in any order. The least expected one shows a missing barrier.
void Scheduler::runNewestJob(Lock& lock) {
  Job job = std::move(readyJobs_.back());
  readyJobs_.pop_back();
  Queue& queue = *job.queue;
  runningJobs_[&queue]++;
  lock.unlock();
  if (!queue.stopped()) queue.guarded(job.run);
  lock.lock();
  if (!queue.stopped()) queue.guarded(job.finish);
  runningJobs_[&queue]--;
  jobEnded_.notify_all();
  lastActivity_ = Clock::now();
}

void Scheduler::sleepUntilNextPoll(Lock& lock) {
  if (runningJobs_.empty()) return pollNow_.wait(lock);
  std::chrono::nanoseconds pause = Clock::now() - lastActivity_;
  pollNow_.wait_for(lock, std::clamp(pause / kPauseToDelayRatio, kShortestDelay, kLongestDelay));
}

}  // namespace vgpu
