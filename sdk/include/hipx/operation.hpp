// What launches, copies, fills, allocations and frees have in common.
#pragma once

#include <chrono>
#include <functional>
#include <hipx/generated/api.hpp>
#include <memory>

#include "abi/operations.h"
#include "device_memory.hpp"

namespace hipx {
inline namespace v1 {

/// It lasts until its last callback has returned, so those may refer to it.
class Operation {
 public:
  explicit Operation(hipx_operation& header)
      : function(header.function),
        callId(header.call_id),
        pid(header.pid),
        thread(header.thread),
        stream(static_cast<hipStream_t>(header.stream)),
        device(header.device),
        captured((header.flags & HIPX_IS_CAPTURED) != 0),
        header_(header) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  const char* const function;  ///< that was called
  const uint64_t callId;       ///< the operations of a batch or a graph share it
  const int pid;
  const int thread;
  const hipStream_t stream;
  const int device;
  const bool captured;  ///< it is being added to a graph, and does not run now

 protected:
  bool requireChangeable() const {
    return detail::require((header_.flags & HIPX_IS_IN_GRAPH) == 0, "a graph's kernel cannot be changed") &&
           detail::require(header_.phase != HIPX_PHASE_END, "the call has been made already");
  }

  bool requireRunning() const {
    return detail::require(!captured, "it is being captured into a graph, and does not run now") &&
           detail::require(header_.phase != HIPX_PHASE_END, "the call has been made already");
  }

  hipx_operation& header_;
};

/// An address that an operation uses. Its memory can be reached in `before` and `after`.
class DevicePointer {
 public:
  DevicePointer(const hipx_operation& header, uint64_t start, uint64_t reach, std::optional<Allocation> home)
      : address(start),
        size(reach),
        allocation(home),
        offset(home ? start - home->address : 0),
        header_(&header) {}

  uint64_t address;
  uint64_t size;  ///< bytes to the end of a kernel's allocation, or of what is copied
  std::optional<Allocation> allocation;
  uint64_t offset;

  template <class T>
  std::vector<T> read() const {
    const bool isKnown = detail::require(size != 0 || allocation, "the pointer leads into no allocation");
    return isKnown ? read<T>(size / sizeof(T)) : std::vector<T>();
  }

  template <class T>
  std::vector<T> read(size_t count, size_t start = 0) const {
    if (!canReach(count, start, sizeof(T))) return {};
    return deviceMemory::read<T>(address + start * sizeof(T), count);
  }

  template <class T>
  void write(const std::vector<T>& values, size_t start = 0) const {
    if (canReach(values.size(), start, sizeof(T))) deviceMemory::write(address + start * sizeof(T), values);
  }

 private:
  bool canReach(size_t count, size_t start, size_t elementSize) const {
    const bool isSettled =
        (header_->flags & HIPX_IS_IN_GRAPH) == 0 || (header_->requests & HIPX_REQUEST_AFTER) != 0;
    const bool hasWaited =
        header_->phase == HIPX_PHASE_BEFORE || (header_->phase == HIPX_PHASE_END && isSettled);
    const uint64_t elements = size / elementSize;
    return detail::require(hasWaited,
                           "the GPU may still be using this memory: reach it in before or after") &&
           detail::require(start <= elements && count <= elements - start,
                           "that is more than the pointer reaches");
  }

  const hipx_operation* header_;
};

class Launch;

namespace detail {
template <class Self>
struct Phases;
}

/// An operation that has not been made yet. A callback takes a `Self&`, or nothing.
template <class Self>
class PendingOperation : public Operation {
 public:
  using Operation::Operation;

  /// The call is not made, and the program gets `result`.
  void skip(hipError_t result = hipSuccess) {
    if (!requireChangeable()) return;
    header_.requests |= HIPX_REQUEST_SKIP;
    header_.result = result;
  }

  /// Once the stream's earlier work has ended, just before the call. It may still change the operation.
  template <class Callback>
  void before(Callback callback) {
    if (requireWaitable() && detail::require(header_.phase == HIPX_PHASE_BEGIN, "this is `before` already")) {
      add(before_, HIPX_REQUEST_BEFORE, std::move(callback));
    }
  }

  /// Once the operation has ended or failed, before the call returns. For a graph's copy or fill, that is
  /// when the whole graph has.
  template <class Callback>
  void after(Callback callback) {
    if (std::is_same_v<Self, Launch> ? requireWaitable() : requireRunning())
      add(after_, HIPX_REQUEST_AFTER, std::move(callback));
  }

  /// Each wait for `before`, `after` or `snapshot` then ends after this long, so that a kernel which waits
  /// for later work cannot deadlock. The callbacks still run; if the operation has not ended, its result is
  /// hipErrorNotReady.
  void waitAtMost(std::chrono::nanoseconds limit) {
    header_.requests |= HIPX_REQUEST_WAIT_LIMIT;
    header_.wait_limit_ns = std::max<int64_t>(limit.count(), 0);
  }

  /// In `after` and `snapshot`: what the call returned, or else the error of waiting for it.
  hipError_t result() const { return static_cast<hipError_t>(header_.result); }

 protected:
  using Callbacks = std::vector<std::function<void(Self&)>>;

  template <class Callback>
  void add(Callbacks& callbacks, uint32_t request, Callback callback) {
    header_.requests |= request;
    if constexpr (std::is_invocable_v<Callback&, Self&>) {
      callbacks.emplace_back(std::move(callback));
    } else {
      callbacks.emplace_back([callback = std::move(callback)](Self&) mutable { callback(); });
    }
  }

  Callbacks before_;
  Callbacks after_;

 private:
  friend struct detail::Phases<Self>;

  bool requireWaitable() const {
    return requireRunning() && detail::require((header_.flags & HIPX_IS_IN_GRAPH) == 0,
                                               "a graph cannot stop for one of its kernels: use snapshot");
  }
};

namespace detail {

/// Keeps an operation in its event's token from one phase to the next.
template <class Self>
struct Phases {
  template <class Event, class Hook>
  static void run(Event& event, Hook& hook) {
    hipx_operation& header = event.operation;
    auto* kept = reinterpret_cast<Self*>(header.token);
    if (header.phase == HIPX_PHASE_BEGIN) {
      auto self = std::make_unique<Self>(event);
      hook(*self);
      if (!self->before_.empty() || !self->after_.empty())
        header.token = reinterpret_cast<uintptr_t>(self.release());
    } else if (header.phase == HIPX_PHASE_BEFORE) {
      // They join the others only if these callbacks complete, as their requests are otherwise undone.
      struct Undo {
        ~Undo() { callbacks.resize(std::min(callbacks.size(), count)); }
        decltype(kept->after_)& callbacks;
        size_t count;
      } undo{kept->after_, kept->after_.size()};
      for (auto& callback : kept->before_) callback(*kept);
      undo.count = SIZE_MAX;
    } else if (header.phase == HIPX_PHASE_END) {
      const std::unique_ptr<Self> self(kept);
      for (auto& callback : self->after_) callback(*self);
    }
  }
};

template <class Self, class Event, class Hook>
Handle listenInPhases(hipx_handle (*subscribe)(const hipx_listener*), Hook hook, Origin origin,
                      const char* options = nullptr) {
  auto deliver = [hook = std::move(hook)](Event& event) mutable { Phases<Self>::run(event, hook); };
  return listen<Event>(subscribe, std::move(deliver), options, origin);
}

}  // namespace detail
}  // namespace v1
}  // namespace hipx
