// hipx_on_copy and hipx_on_fill.
#include "gpu/calls/device_memory.h"
#include "gpu/calls/streams.h"
#include "gpu/events/operation_listener.h"
#include "hooks/handles.h"

namespace hipx::gpu {
namespace {

constexpr uint64_t kDefaultDirection = 4;  // hipMemcpyDefault

hipx_region toAbi(const Region& region) {
  return {region.address, region.pitch, region.slicePitch, gpu::toAbi(region.allocation), {}};
}

class PendingTransfer : public PendingOperation {
 public:
  explicit PendingTransfer(const Operands& operands) : operands_(operands) {
    Stream stream = streamOf(operands);
    event_.operation = makeHeader(sizeof event_, operands, stream, deviceOf(stream), isCapturing(stream));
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
    event_.dst = toAbi(current_.destination);
    event_.src = toAbi(current_.source);
    event_.width = current_.width;
    event_.height = current_.height;
    event_.depth = current_.depth;
    event_.direction = static_cast<uint32_t>(current_.direction());
    event_.value = current_.value;
    event_.value_size = current_.valueSize;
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
  using OperationListener::OperationListener;

  bool enter(const Operands& operands) override {
    for (size_t position = 0, count = operands.count(); position < count; position++) {
      if (begin(operands, std::make_unique<PendingTransfer>(operands.at(position)))) return true;
    }
    return false;
  }
};

}  // namespace
}  // namespace hipx::gpu

using namespace hipx::gpu;

hipx_handle hipx_on_copy(const hipx_listener* listener) {
  if (!hipx::hooks::isWhole(listener)) return 0;
  return OperationListener::subscribe(Meaning::Copy, std::make_unique<TransferListener>(*listener));
}

hipx_handle hipx_on_fill(const hipx_listener* listener) {
  if (!hipx::hooks::isWhole(listener)) return 0;
  return OperationListener::subscribe(Meaning::Fill, std::make_unique<TransferListener>(*listener));
}
