// Takes a listener through the phases of an operation. Each listener is a hook of its own, which gives it its
// place among all other hooks.
#pragma once

#include <hipx/abi/operations.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string_view>

#include "gpu/calls/operations.h"
#include "gpu/calls/streams.h"

namespace hipx::gpu {

// While a listener is called: what it is likely to read behind its event's pointers. One in another process
// is sent a copy, which spares it a request.
inline thread_local std::string_view likelyRead;

// One operation, as one listener sees it.
class PendingOperation {
 public:
  virtual ~PendingOperation() = default;

  // The first member of its event.
  virtual hipx_operation& header() = 0;

  // What a listener may ask for when the operation is part of a graph's launch.
  virtual uint32_t requestsInGraph() const { return 0; }

  // For `likelyRead`.
  virtual std::string_view attachedBytes([[maybe_unused]] hipx_phase phase) const { return {}; }

  // How long hipx's own work for it has held up its stream.
  virtual std::chrono::nanoseconds delay() const { return {}; }

  // For HIPX_PHASE_BEFORE.
  virtual void waitForEarlierWork();

  // Waits briefly, in a cheaper way than for its stream. False if there is none, or if it has not ended by
  // then.
  virtual bool endsSoon() { return false; }

  // After each phase that can change it: puts the event's changes into the call, or says why not.
  virtual const char* applyChanges() = 0;

  // After the last such phase, unless the call is skipped.
  virtual void beforeCall() {}

  // Before the last phase, once any wait is over.
  virtual void afterCall([[maybe_unused]] bool wasMade) {}
};

class OperationListener {
 public:
  // Takes ownership of the listener's `user`.
  explicit OperationListener(const hipx_listener& listener) : listener_(listener) {}
  virtual ~OperationListener();
  OperationListener(const OperationListener&) = delete;
  OperationListener& operator=(const OperationListener&) = delete;

  static hipx_handle subscribe(const std::vector<size_t>& functions,
                               std::unique_ptr<OperationListener> listener);

 protected:
  // These return true if the call is to be skipped. `enter` calls `begin` for each operation that is wanted.
  virtual bool enter([[maybe_unused]] const Operands& operands) { return false; }
  bool begin(const Operands& operands, std::unique_ptr<PendingOperation> operation);

  virtual void exit(const Operands& operands);

  void deliver(hipx_operation& header, hipx_phase phase) const;

  // The call does something that the listener cannot be shown. That is a gap only if the call succeeds, since
  // what hipx cannot make out is mostly what HIP refuses too.
  void noteMissed(const Operands& operands, const char* message) const { missedIn(operands) = message; }

 private:
  using Operations = std::vector<std::unique_ptr<PendingOperation>>;

  static OperationListener& listenerAt(const hipx_site* site);
  static int onEnter(hipx_call* call, const hipx_site* site);
  static int onExit(hipx_call* call, const hipx_site* site);
  void deliver(PendingOperation& operation, hipx_phase phase) const;
  void deliverAndApply(PendingOperation& operation, hipx_phase phase);
  const char*& missedIn(const Operands& operands) const;
  bool& hasPending(const Operands& operands) const;

  const hipx_listener listener_;
  std::atomic<const hipx_site*> anySite_{nullptr};
  // Not in the call's state, where they would leak if the listener were removed before the call ends.
  std::mutex mutex_;
  std::map<uint64_t, Operations> pendingByCall_;
  std::set<std::string_view> reportedRefusals_;
};

WaitLimit waitLimitOf(const hipx_operation& header);

hipx_operation makeHeader(uint32_t eventSize, const Operands& operands);

}  // namespace hipx::gpu
