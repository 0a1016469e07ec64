// hipx::onLaunch: each launch of a kernel, whichever function made it.
#pragma once

#include <cstring>
#include <string>

#include "detail/gpu_code.hpp"
#include "operation.hpp"

namespace hipx {
inline namespace v1 {

struct KernelSignature {
  explicit KernelSignature(const hipx_signature& signature)
      : name(signature.name),
        plainName(signature.plain_name),
        mangledName(signature.mangled_name),
        staticLds(signature.static_lds) {}

  const char* name;       ///< demangled: "void ns::scale<float>(float*, int)"
  const char* plainName;  ///< "ns::scale"
  const char* mangledName;
  uint32_t staticLds;
};

struct ArgumentPointer : DevicePointer {
  size_t argument;          ///< the position of the argument that it is, or is in
  bool isGuess;             ///< it is 8 bytes of a struct that happen to lead into an allocation
  uint32_t fieldOffset;     ///< where in that struct
  hipx_value_type element;  ///< HIPX_VALUE_BYTES if it is not known
  bool isConst;
};

/// One argument of a launch. Its C++ type must have the parameter's size, and be of its kind where that is
/// known.
class Argument {
 public:
  Argument(hipx_launch_event& event, size_t position)
      : parameter(event.kernel->parameters[position]), event_(event), position_(position) {}

  const hipx_parameter& parameter;

  /// The program failed to pass it.
  bool isMissing() const { return position_ >= event_.argument_count; }

  template <class T>
  T as() const {
    T value{};
    if (fits<T>()) std::memcpy(static_cast<void*>(&value), bytes(), sizeof value);
    return value;
  }

  template <class T>
  void set(const T& value) const {
    hipx_operation& header = event_.operation;
    if (!fits<T>() ||
        !detail::require((header.flags & HIPX_IS_IN_GRAPH) == 0, "a graph's kernel cannot be changed") ||
        !detail::require(header.phase != HIPX_PHASE_END, "the call has been made already")) {
      return;
    }
    std::memcpy(bytes(), static_cast<const void*>(&value), sizeof value);
    header.requests |= HIPX_REQUEST_ARGUMENTS;
  }

  ArgumentPointer pointer() const { return pointerTo(reinterpret_cast<uintptr_t>(as<void*>()), false, 0); }

  /// Itself if it is a pointer, and guesses if it is a struct.
  void addPointersTo(std::vector<ArgumentPointer>& pointers) const {
    if (isMissing()) return;
    if (parameter.type == HIPX_VALUE_POINTER) pointers.push_back(pointer());
    if (parameter.type != HIPX_VALUE_BYTES) return;
    for (uint32_t at = -parameter.offset % 8; at + 8 <= parameter.size; at += 8) {
      uint64_t word = 0;
      std::memcpy(&word, bytes() + at, sizeof word);
      if (const ArgumentPointer guess = pointerTo(word, true, at); guess.allocation)
        pointers.push_back(guess);
    }
  }

 private:
  char* bytes() const { return static_cast<char*>(event_.arguments) + parameter.offset; }

  ArgumentPointer pointerTo(uint64_t address, bool isGuess, uint32_t fieldOffset) const {
    const std::optional<Allocation> home = deviceMemory::allocationAt(address);
    const DevicePointer pointer(event_.operation, address, home ? home->address + home->size - address : 0,
                                home);
    return {pointer, position_, isGuess, fieldOffset, parameter.element, parameter.is_const != 0};
  }

  template <class T>
  bool fits() const {
    static_assert(std::is_trivially_copyable_v<T>);
    const hipx_value_type type = parameter.type;
    const bool isOfKind = type == HIPX_VALUE_BYTES || !std::is_scalar_v<T> ||
                          (std::is_floating_point_v<T> == (type >= HIPX_VALUE_FLOAT32) &&
                           (!std::is_pointer_v<T> || type == HIPX_VALUE_POINTER));
    if (sizeof(T) == parameter.size && isOfKind && !isMissing()) return true;
    const std::string subject = "argument " + std::to_string(position_) + " of " + event_.kernel->name;
    return detail::require(false,
                           (subject + (isMissing() ? " was not passed" : " is of another type")).c_str());
  }

  hipx_launch_event& event_;
  size_t position_;
};

struct MemoryRange {
  uint64_t address;
  uint64_t size;
};

/// The host's copy of a range. It is freed when the callback returns.
struct SnapshotBuffer : MemoryRange {
  const void* before;
  const void* after;
};

/// A snapshot that outlives its callback, and may still be in the making. Its last copy frees the memory.
class KeptSnapshot {
 public:
  KeptSnapshot(void* launch, std::vector<MemoryRange> ranges, std::vector<uint32_t> positions)
      : kept_(hipx_snapshot_keep(launch), hipx_kept_snapshot_release),
        ranges_(std::move(ranges)),
        positions_(std::move(positions)) {}

  /// Fills in `buffers` or `error`, and returns true, once the kernel has ended.
  bool poll() {
    const int state = hipx_kept_snapshot_poll(kept_.get());
    if (state < 0) error = hipx_error();
    for (size_t i = buffers.size(); state > 0 && i < ranges_.size(); i++) {
      buffers.push_back({ranges_[i], hipx_kept_snapshot_data(kept_.get(), positions_[i], 0),
                         hipx_kept_snapshot_data(kept_.get(), positions_[i], 1)});
    }
    return state != 0;
  }

  std::vector<SnapshotBuffer> buffers;
  std::string error;

 private:
  std::shared_ptr<void> kept_;
  std::vector<MemoryRange> ranges_;
  std::vector<uint32_t> positions_;
};

struct Snapshot {
  std::vector<SnapshotBuffer> buffers;  ///< in the order of the ranges; empty after an error
  const char* error;                    ///< why it could not be taken, or null
  std::function<KeptSnapshot()> keep;   ///< for one that `waitAtMost` did not wait for
};

class Launch : public PendingOperation<Launch> {
 public:
  explicit Launch(hipx_launch_event& event)
      : PendingOperation(event.operation),
        kernel(*event.kernel),
        index(event.index),
        inGraph((event.operation.flags & HIPX_IS_IN_GRAPH) != 0),
        graphPosition(event.graph_position),
        grid(event.grid),
        block(event.block),
        dynamicLds(event.dynamic_lds),
        event_(event) {
    args.reserve(event.kernel->parameter_count);
    while (args.size() < event.kernel->parameter_count) args.emplace_back(event, args.size());
  }

  const KernelSignature kernel;
  const uint64_t index;  ///< how many launches of a kernel of this name came before
  const bool inGraph;    ///< then it cannot be changed, and has `snapshot` but neither `before` nor `after`
  const uint64_t graphPosition;  ///< orders the kernels, copies and fills of a graph
  hipx_dimensions& grid;         ///< in blocks
  hipx_dimensions& block;
  uint32_t& dynamicLds;
  std::vector<Argument> args;

  /// The pointer arguments, and guesses at those inside structs, in order.
  std::vector<ArgumentPointer> pointers() const {
    std::vector<ArgumentPointer> found;
    for (const Argument& argument : args) argument.addPointersTo(found);
    return found;
  }

  /// Runs a kernel of `code` instead, this once: its namesake, the only one, or `newName`. A captured launch
  /// is replaced when its graph is launched, and the hook is called again.
  void replace(const Code& code, const char* newName = nullptr) {
    if (detail::require(header_.phase != HIPX_PHASE_END, "the call has been made already") &&
        detail::succeeds(hipx_launch_replace(event_.launch, code.data(), code.size(), newName))) {
      header_.requests |= HIPX_REQUEST_REPLACE;
    }
  }

  /// Copies the ranges just before and just after the kernel, and calls `callback(const Snapshot&)` before
  /// the call returns.
  template <class Callback>
  void snapshot(const std::vector<MemoryRange>& ranges, Callback callback) {
    if (!requireRunning()) return;
    std::vector<uint32_t> positions;
    for (const MemoryRange& range : ranges) {
      const int position = hipx_snapshot_add(event_.launch, range.address, range.size);
      if (!detail::succeeds(position)) return;
      positions.push_back(position);
    }
    add(after_, HIPX_REQUEST_SNAPSHOT, [this, ranges, positions, callback = std::move(callback)]() mutable {
      Snapshot taken{
          {}, event_.snapshot_error, [&] { return KeptSnapshot(event_.launch, ranges, positions); }};
      for (size_t i = 0; i < ranges.size() && taken.error == nullptr; i++) {
        taken.buffers.push_back({ranges[i], hipx_snapshot_data(event_.launch, positions[i], 0),
                                 hipx_snapshot_data(event_.launch, positions[i], 1)});
      }
      callback(std::as_const(taken));
    });
  }

  /// The same for what each pointer with an allocation reaches.
  template <class Callback>
  void snapshot(Callback callback) {
    std::vector<MemoryRange> ranges;
    for (const ArgumentPointer& pointer : pointers()) {
      if (pointer.allocation) ranges.push_back({pointer.address, pointer.size});
    }
    snapshot(ranges, std::move(callback));
  }

 private:
  hipx_launch_event& event_;
};

namespace detail {

template <class Selects, class Hook>
Handle listenToLaunches(Selects selects, const char* description, Hook hook, Origin origin) {
  auto deliver = [selects = std::move(selects), hook = std::move(hook)](hipx_launch_event& event) mutable {
    if (event.operation.phase != HIPX_PHASE_SELECT) return Phases<Launch>::run(event, hook);
    if (selects(*event.kernel)) event.operation.requests |= HIPX_REQUEST_KERNEL;
  };
  return listen<hipx_launch_event>(hipx_on_launch, std::move(deliver), description, origin);
}

}  // namespace detail

/// Calls `hook(Launch&)` before each launch of a kernel.
template <class Hook>
Handle onLaunch(Hook hook, Origin origin = Origin()) {
  return detail::listenToLaunches([](const hipx_signature&) { return true; }, nullptr, std::move(hook),
                                  origin);
}

/// The same for some kernels. `filter` is a plain, demangled or mangled name, or a std::regex that is
/// searched for in the plain and the demangled one.
template <class Filter, class Hook, class = std::enable_if_t<!std::is_same_v<Hook, Origin>>>
Handle onLaunch(Filter filter, Hook hook, Origin origin = Origin()) {
  if constexpr (std::is_constructible_v<std::string, Filter>) {
    const std::string name(std::move(filter));
    auto selects = [name](const hipx_signature& kernel) {
      return hipx_kernel_is_named(&kernel, name.c_str()) != 0;
    };
    return detail::listenToLaunches(std::move(selects), ('"' + name + '"').c_str(), std::move(hook), origin);
  } else {
    // Found through the filter's namespace, so that only tools that use <regex> pay for compiling it.
    auto selects = [filter = std::move(filter)](const hipx_signature& kernel) {
      return regex_search(kernel.name, filter) || regex_search(kernel.plain_name, filter);
    };
    return detail::listenToLaunches(std::move(selects), "a regular expression", std::move(hook), origin);
  }
}

}  // namespace v1
}  // namespace hipx
