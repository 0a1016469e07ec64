// hipx::onCopy, onFill, onAlloc and onFree: each such operation, whichever function made it.
#pragma once

#include "operation.hpp"

namespace hipx {
inline namespace v1 {

/// One end of a copy. For an array, its address and size are 0.
struct Region : DevicePointer {
  uint64_t pitch;  ///< bytes from one row to the next
  uint64_t slicePitch;
};

template <class Self>
class Transfer : public PendingOperation<Self> {
 public:
  explicit Transfer(hipx_transfer_event& event)
      : PendingOperation<Self>(event.operation),
        width(event.width),
        height(event.height),
        depth(event.depth),
        isAsync((event.operation.flags & HIPX_IS_ASYNC) != 0),
        inGraph((event.operation.flags & HIPX_IS_IN_GRAPH) != 0),
        precedesHostFunction((event.operation.flags & HIPX_PRECEDES_HOST_FUNCTION) != 0),
        graphPosition(event.graph_position),
        event_(event) {}

  const uint64_t& width;  ///< in bytes
  const uint64_t height;
  const uint64_t depth;
  const bool isAsync;
  const bool inGraph;               ///< then it cannot be changed, and has no `before`
  const bool precedesHostFunction;  ///< in its graph
  const uint64_t graphPosition;     ///< as in Launch

  uint64_t size() const { return width * height * depth; }
  Region dst() const { return regionOf(event_.dst); }

  /// If there is one row.
  void setSize(uint64_t bytes) {
    if (this->requireChangeable() && detail::require(height == 1 && depth == 1, "it has several rows")) {
      event_.width = bytes;
    }
  }

  void setDst(const void* address) { redirect(event_.dst, address); }

 protected:
  Region regionOf(const hipx_region& region) const {
    const bool isEmpty = region.address == 0 || size() == 0;
    const uint64_t reach =
        isEmpty ? 0 : (depth - 1) * region.slice_pitch + (height - 1) * region.pitch + width;
    DevicePointer pointer(event_.operation, region.address, reach, detail::ifKnown(region.allocation));
    if (region.address == 0) pointer.offset = 0;
    return {pointer, region.pitch, region.slice_pitch};
  }

  void redirect(hipx_region& region, const void* address) {
    if (!this->requireChangeable()) return;
    region.address = reinterpret_cast<uintptr_t>(address);
    hipx_allocation_at(region.address, &region.allocation);
  }

  hipx_transfer_event& event_;
};

struct Copy : Transfer<Copy> {
  using Transfer::Transfer;

  Region src() const { return regionOf(event_.src); }
  void setSrc(const void* address) { redirect(event_.src, address); }

  /// From where the memory is, so never hipMemcpyDefault. Managed memory counts as the device's.
  hipMemcpyKind direction() const { return static_cast<hipMemcpyKind>(event_.direction); }
};

struct Fill : Transfer<Fill> {
  explicit Fill(hipx_transfer_event& event)
      : Transfer(event), value(event.value), valueSize(event.value_size) {}

  uint32_t& value;
  const uint32_t valueSize;  ///< 1, 2 or 4 bytes
};

/// An allocation that has just been made.
struct Alloc : Operation {
  explicit Alloc(hipx_allocation_event& event)
      : Operation(event.operation),
        address(event.allocation.address),
        size(event.allocation.size),
        id(event.allocation.id),
        kind(event.allocation.kind) {}

  const uint64_t address;
  const uint64_t size;
  const uint64_t id;
  const hipx_memory_kind kind;
};

/// One that is about to be.
struct AllocRequest : PendingOperation<AllocRequest> {
  explicit AllocRequest(hipx_allocation_event& event)
      : PendingOperation(event.operation), size(event.allocation.size), kind(event.allocation.kind) {}

  uint64_t& size;  ///< it can be changed unless the memory is pitched or an array
  const hipx_memory_kind kind;
};

struct Free : PendingOperation<Free> {
  explicit Free(hipx_allocation_event& event)
      : PendingOperation(event.operation),
        address(event.allocation.address),
        allocation(detail::ifKnown(event.allocation)) {}

  const uint64_t address;
  const std::optional<Allocation> allocation;  ///< absent if none starts at the address
};

/// Calls `hook(Copy&)` before each copy.
template <class Hook>
Handle onCopy(Hook hook, Origin origin = Origin()) {
  return detail::listenInPhases<Copy, hipx_transfer_event>(hipx_on_copy, std::move(hook), origin);
}

/// Calls `hook(Fill&)` before each fill.
template <class Hook>
Handle onFill(Hook hook, Origin origin = Origin()) {
  return detail::listenInPhases<Fill, hipx_transfer_event>(hipx_on_fill, std::move(hook), origin);
}

inline constexpr struct WithGraphs {
} withGraphs;

/// `onCopy(hipx::withGraphs, hook)` also calls the hook for each copy of a graph, at each launch of it.
template <class Hook>
Handle onCopy(WithGraphs, Hook hook, Origin origin = Origin()) {
  return detail::listenInPhases<Copy, hipx_transfer_event>(hipx_on_copy, std::move(hook), origin,
                                                           HIPX_WITH_GRAPHS);
}

template <class Hook>
Handle onFill(WithGraphs, Hook hook, Origin origin = Origin()) {
  return detail::listenInPhases<Fill, hipx_transfer_event>(hipx_on_fill, std::move(hook), origin,
                                                           HIPX_WITH_GRAPHS);
}

/// Calls `hook(Alloc&)` after each allocation that succeeds.
template <class Hook>
Handle onAlloc(Hook hook, Origin origin = Origin()) {
  auto deliver = [hook = std::move(hook)](hipx_allocation_event& event) mutable {
    Alloc alloc(event);
    hook(alloc);
  };
  return detail::listen<hipx_allocation_event>(hipx_on_alloc, std::move(deliver), nullptr, origin);
}

inline constexpr struct Before {
} before;

/// `onAlloc(hipx::before, hook)` calls `hook(AllocRequest&)` before each allocation.
template <class Hook>
Handle onAlloc(Before, Hook hook, Origin origin = Origin()) {
  return detail::listenInPhases<AllocRequest, hipx_allocation_event>(hipx_on_alloc_request, std::move(hook),
                                                                     origin);
}

/// Calls `hook(Free&)` before each free of something other than null.
template <class Hook>
Handle onFree(Hook hook, Origin origin = Origin()) {
  return detail::listenInPhases<Free, hipx_allocation_event>(hipx_on_free, std::move(hook), origin);
}

}  // namespace v1
}  // namespace hipx
