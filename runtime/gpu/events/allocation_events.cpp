// hipx_on_alloc_request, hipx_on_alloc and hipx_on_free.
#include "gpu/calls/device_memory.h"
#include "gpu/events/operation_listener.h"
#include "hooks/handles.h"

namespace hipx::gpu {
namespace {

hipx_allocation_event makeEvent(const Operands& operands, const Allocation& allocation) {
  hipx_allocation_event event{makeHeader(sizeof event, operands), toAbi(allocation)};
  if (allocation.device >= 0) event.operation.device = allocation.device;
  return event;
}

class PendingAllocation : public PendingOperation {
 public:
  PendingAllocation(const Operands& operands, const Allocation& allocation)
      : operands_(operands), size_(allocation.size), event_(makeEvent(operands, allocation)) {
    const bool isRequest = operands.traits().meaning == Meaning::Alloc;
    if (isRequest && operands.has(Role::Size)) event_.operation.flags |= HIPX_CAN_CHANGE_SIZE;
  }

  hipx_operation& header() override { return event_.operation; }

  void waitForEarlierWork() override {
    const hipx_memory_kind kind = event_.allocation.kind;
    const bool waitsForAllStreams =
        !operands_.traits().isAsync && !waitLimitOf(header()) &&
        (kind == HIPX_MEMORY_DEVICE || kind == HIPX_MEMORY_PINNED || kind == HIPX_MEMORY_MANAGED);
    if (!waitsForAllStreams || !waitLikeFree(header().device, kind != HIPX_MEMORY_DEVICE))
      PendingOperation::waitForEarlierWork();
  }

  const char* applyChanges() override {
    if (event_.allocation.size == size_) return nullptr;
    if ((event_.operation.flags & HIPX_CAN_CHANGE_SIZE) == 0) {
      event_.allocation.size = size_;
      return "the size of pitched memory or of an array cannot be changed";
    }
    operands_.set(Role::Size, size_ = event_.allocation.size);
    return nullptr;
  }

 private:
  const Operands operands_;
  uint64_t size_;
  hipx_allocation_event event_;
};

class RequestListener : public OperationListener {
  using OperationListener::OperationListener;

  bool enter(const Operands& operands) override {
    return begin(operands, std::make_unique<PendingAllocation>(operands, describeRequest(operands)));
  }
};

class AllocListener : public OperationListener {
  using OperationListener::OperationListener;

  void exit(const Operands& operands) override {
    if (!succeeded(operands.call())) return;
    const Allocation made = describeAllocation(operands);
    if (made.address == 0) return;
    // A hook that skipped the call may have given the program memory of another kind.
    const std::optional<Allocation> tracked =
        made.kind == MemoryKind::Array ? arrayWithHandle(made.address) : allocationAsMade(made.address);
    hipx_allocation_event event =
        makeEvent(operands, tracked && tracked->address == made.address ? *tracked : made);
    deliver(event.operation, HIPX_PHASE_END);
  }
};

class FreeListener : public OperationListener {
  using OperationListener::OperationListener;

  bool enter(const Operands& operands) override {
    const uint64_t start = operands.get(Role::Address);
    if (start == 0) return false;
    // One hipMemUnmap can free several pieces.
    for (std::optional<Allocation> freed = describeFree(operands); freed;) {
      if (begin(operands, std::make_unique<PendingAllocation>(operands, *freed))) return true;
      const uint64_t next = freed->address + freed->size;
      freed =
          freed->size != 0 && next - start < operands.get(Role::Size) ? allocationAsMade(next) : std::nullopt;
    }
    return false;
  }
};

}  // namespace
}  // namespace hipx::gpu

using namespace hipx::gpu;

hipx_handle hipx_on_alloc_request(const hipx_listener* listener) {
  if (!hipx::hooks::isWhole(listener)) return 0;
  return OperationListener::subscribe(functionsThat(Meaning::Alloc),
                                      std::make_unique<RequestListener>(*listener));
}

hipx_handle hipx_on_alloc(const hipx_listener* listener) {
  if (!hipx::hooks::isWhole(listener)) return 0;
  return OperationListener::subscribe(functionsThat(Meaning::Alloc),
                                      std::make_unique<AllocListener>(*listener));
}

hipx_handle hipx_on_free(const hipx_listener* listener) {
  if (!hipx::hooks::isWhole(listener)) return 0;
  return OperationListener::subscribe(functionsThat(Meaning::Free),
                                      std::make_unique<FreeListener>(*listener));
}
