// The log in which the probes of markAccesses note what a kernel touches. Each queue has one, which serves
// its kernels in turn, since the queue is held after each while the log is read.
#pragma once

#include <memory>
#include <string>

#include "gpu/events/snapshots.h"
#include "gpu/queues/packets.h"

namespace hipx::gpu {

class TouchLog;

// One dispatch's use of its queue's log.
class LoggedDispatch {
 public:
  // In the interceptor. It tells the packet's probes where the log is.
  LoggedDispatch(Submission& submission, uint32_t kernargSize);

  // Whether `begin` has work, for which the queue must be held.
  bool needsBeginning() const { return clearsLog_; }
  void begin();

  // Once the kernel has ended. It has no data if `failure` says why not.
  Snapshot::Touched collect();
  const std::string& failure() const { return failure_; }

 private:
  std::shared_ptr<TouchLog> log_;
  bool clearsLog_ = false;
  uint64_t argumentsStart_ = 0;
  uint64_t argumentsEnd_ = 0;
  std::string failure_;
};

// Gives more memory to the kernels that are waiting for it. Never during `begin` or `collect`.
void supplyLogs();

}  // namespace hipx::gpu
