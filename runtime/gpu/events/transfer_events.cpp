// hipx_on_copy and hipx_on_fill.
#include "gpu/calls/device_memory.h"
#include "gpu/calls/graphs.h"
#include "gpu/events/operation_listener.h"
#include "hooks/handles.h"

namespace hipx::gpu {
namespace {

constexpr uint64_t kDefaultDirection = 4;  // hipMemcpyDefault

hipx_region toAbi(const Region& region) {
  return {region.address, region.pitch, region.slicePitch, gpu::toAbi(region.allocation), {}};
}

constexpr const char* kGraphIsTooOld =
    "onCopy and onFill miss the graphs that were instantiated before their first use";

void show(const Transfer& transfer, hipx_transfer_event& event) {
  event.dst = toAbi(transfer.destination);
  event.src = toAbi(transfer.source);
  event.width = transfer.width;
  event.height = transfer.height;
  event.depth = transfer.depth;
  event.direction = static_cast<uint32_t>(transfer.direction());
  event.value = transfer.value;
  event.value_size = transfer.valueSize;
}

// A copy or a fill of a graph that is being launched.
class GraphTransfer : public PendingOperation {
 public:
  GraphTransfer(const hipx_operation& header, const GraphStep& step, uint32_t position) {
    Transfer transfer = step.transfer;
    for (Region* end : {&transfer.destination, &transfer.source}) {
      if (end->address != 0) end->allocation = allocationAt(end->address).value_or(Allocation{});
    }
    show(transfer, event_);
    event_.operation = header;
    if (step.precedesHostFunction) event_.operation.flags |= HIPX_PRECEDES_HOST_FUNCTION;
    event_.graph_position = position;
  }

  hipx_operation& header() override { return event_.operation; }
  uint32_t requestsInGraph() const override { return HIPX_REQUEST_AFTER; }
  const char* applyChanges() override { return nullptr; }

 private:
  hipx_transfer_event event_{};
};

class PendingTransfer : public PendingOperation {
 public:
  explicit PendingTransfer(const Operands& operands) : operands_(operands) {
    event_.operation = makeHeader(sizeof event_, operands);
    describe();
    // The driver API's structs fix the kind of memory at each end.
    const auto canMove = [&](Role address, Role type, const Region& region) {
      return operands.has(address) && !operands.has(type) && region.allocation.kind != MemoryKind::Array;
    };
    uint32_t& flags = event_.operation.flags;
    if (canMove(Role::Dst, Role::DstType, current_.destination)) flags |= HIPX_CAN_CHANGE_DST;
    if (canMove(Role::Src, Role::SrcType, current_.source)) flags |= HIPX_CAN_CHANGE_SRC;
    const bool hasWidthInBytes = operands.has(Role::Width) || current_.valueSize != 0;
    if (hasWidthInBytes && current_.height == 1 && current_.depth == 1) flags |= HIPX_CAN_CHANGE_SIZE;
  }

  hipx_operation& header() override { return event_.operation; }

  const char* applyChanges() override {
    const uint64_t dstShift = event_.dst.address - current_.destination.address;
    const uint64_t srcShift = event_.src.address - current_.source.address;
    const bool isResized = event_.width != current_.width;
    const bool hasNewValue = event_.value != current_.value;
    if (dstShift == 0 && srcShift == 0 && !isResized && !hasNewValue) return nullptr;

    const char* refusal = refusalOf(dstShift != 0, srcShift != 0, isResized);
    if (refusal == nullptr) {
      if (dstShift != 0) operands_.set(Role::Dst, operands_.get(Role::Dst) + dstShift);
      if (srcShift != 0) operands_.set(Role::Src, operands_.get(Role::Src) + srcShift);
      if (isResized && operands_.has(Role::Width)) operands_.set(Role::Width, event_.width);
      if (isResized && !operands_.has(Role::Width))
        operands_.set(Role::Columns, event_.width / current_.valueSize);
      if (hasNewValue) operands_.set(Role::Value, event_.value);
    }
    const Direction direction = current_.direction();
    describe();
    if (current_.direction() != direction) operands_.set(Role::Direction, kDefaultDirection);
    return refusal;
  }

 private:
  void describe() {
    current_ = describeTransfer(operands_);
    show(current_, event_);
  }

  const char* refusalOf(bool movesDst, bool movesSrc, bool isResized) const {
    const auto lacks = [&](uint32_t flag) { return (event_.operation.flags & flag) == 0; };
    if ((movesDst && lacks(HIPX_CAN_CHANGE_DST)) || (movesSrc && lacks(HIPX_CAN_CHANGE_SRC))) {
      return "only an address that the call takes as a pointer can be changed";
    }
    if (isResized && lacks(HIPX_CAN_CHANGE_SIZE))
      return "only the size of a single row of bytes can be changed";
    if (current_.valueSize == 0) return nullptr;
    if (event_.width % current_.valueSize != 0) return "a fill's size must be a multiple of its value's";
    return uint64_t{event_.value} >> 8 * current_.valueSize != 0 ? "the value is too large for this fill"
                                                                 : nullptr;
  }

  const Operands operands_;
  Transfer current_;
  hipx_transfer_event event_{};
};

class TransferListener : public OperationListener {
 public:
  TransferListener(const hipx_listener& listener, NodeKind kind) : OperationListener(listener), kind_(kind) {}

 private:
  bool enter(const Operands& operands) override {
    if (operands.has(Role::Graph)) return enterGraph(operands), false;
    for (size_t position = 0, count = operands.count(); position < count; position++) {
      if (begin(operands, std::make_unique<PendingTransfer>(operands.at(position)))) return true;
    }
    return false;
  }

  void enterGraph(const Operands& operands) {
    const auto steps = stepsOfGraph(operands.pointer<void*>(Role::Graph));
    if (steps == nullptr) return noteMissed(operands, kGraphIsTooOld);
    const hipx_operation header = makeHeader(sizeof(hipx_transfer_event), operands);
    for (uint32_t position = 0; position < steps->size(); position++) {
      const GraphStep& step = (*steps)[position];
      if (step.kind == kind_) begin(operands, std::make_unique<GraphTransfer>(header, step, position));
    }
  }

  const NodeKind kind_;
};

hipx_handle listen(const hipx_listener* listener, Meaning meaning, NodeKind kind) {
  if (!hooks::isWhole(listener)) return 0;
  std::vector<size_t> functions = functionsThat(meaning);
  if (listener->options != nullptr && std::strcmp(listener->options, HIPX_WITH_GRAPHS) == 0) {
    trackGraphs();
    trackTransferNodes();
    for (const size_t launcher : hooks::findFunctions("hipGraphLaunch")) functions.push_back(launcher);
  }
  return OperationListener::subscribe(functions, std::make_unique<TransferListener>(*listener, kind));
}

}  // namespace
}  // namespace hipx::gpu

using namespace hipx::gpu;

hipx_handle hipx_on_copy(const hipx_listener* listener) {
  return listen(listener, Meaning::Copy, NodeKind::Copy);
}

hipx_handle hipx_on_fill(const hipx_listener* listener) {
  return listen(listener, Meaning::Fill, NodeKind::Fill);
}
