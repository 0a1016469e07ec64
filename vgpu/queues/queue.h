// What the two kinds of hardware queue have in common: a ring in memory, and a doorbell.
#pragma once

#include <functional>
#include <vector>

#include "driver/gpu.h"

namespace vgpu {

class Queue;

// Work that takes time: a kernel or a copy.
struct Job {
  Queue* queue;
  std::function<void()> run;     // beside other jobs
  std::function<void()> finish;  // under the scheduler's lock
};

class Queue {
 public:
  Queue(Gpu& gpu, const kfd::CreateQueue& description, u64* doorbell);
  virtual ~Queue() = default;

  // Takes every packet that is ready, without waiting. True if there was one.
  virtual bool advance(std::vector<Job>& jobs) = 0;

  // The queue is being destroyed, and its jobs will never finish.
  virtual void abandonJobs() {}

  // Runs a step of this queue's work. If it fails, the queue stops and the runtime is told.
  template <class Step>
  void guarded(const Step& step) {
    try {
      step();
    } catch (const MemoryFault& fault) {
      if (stop()) reportFault(fault);
    } catch (const WaveError& error) {
      if (stop()) reportError(error);
    } catch (const std::exception& error) {
      if (stop()) reportError({WaveError::kBadPacket, error.what()});
    }
  }

  // For good. False if it had stopped already.
  bool stop() { return !stopped_.exchange(true); }
  bool stopped() const { return stopped_; }

  bool suspended() const { return suspended_; }
  void setSuspended(bool suspended) { suspended_ = suspended; }
  void setCooperative(bool cooperative) { cooperative_ = cooperative; }

 protected:
  // How far the program had written when it last rang the doorbell.
  u64 writePosition();
  void publishReadPosition(u64 position);

  // Makes the runtime see the error.
  virtual void interrupt(u32 errorCode) = 0;

  Gpu& gpu_;
  const kfd::CreateQueue description_;
  std::atomic<bool> stopped_{false};
  std::atomic<bool> cooperative_{false};

 private:
  void reportFault(const MemoryFault& fault);
  void reportError(const WaveError& error);

  u64* doorbell_;
  u64 writePosition_ = 0;
  std::atomic<bool> suspended_{false};
};

}  // namespace vgpu
