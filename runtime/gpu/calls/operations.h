// What a call launches, copies, fills or allocates, in one shape whichever function it is a call of.
//
// Use these from a hook on such a function. None of them changes HIP's last error or disturbs a capture.
//
//   hooks::addHook(functionsThat(Meaning::Copy), ...);
//   const Operands operands(hooks::functionOf(*site), call);
//   const Transfer copy = describeTransfer(operands);
#pragma once

#include <array>
#include <vector>

#include "gpu/calls/operands.h"

struct ihipStream_t;
struct ihipModuleSymbol_t;

namespace hipx::gpu {

using Stream = ihipStream_t*;
using Dimensions = std::array<uint32_t, 3>;

std::vector<size_t> functionsThat(Meaning meaning);

// Of a HIP function that has returned.
inline bool succeeded(const hipx_call* call) { return hooks::resultOf<int32_t>(*call) == 0; }

// Null if the function has no meaning.
inline const FunctionTraits* traitsOf(const hooks::Function& function) {
  return kFunctionTraits[hooks::indexOf(function)];
}

// Starts following allocations, and the calls that configure a hipLaunchByPtr. Without it the descriptions
// cost more, arrays' sizes are unknown, and such a launch has no geometry or stream.
void trackOperations();

// For any meaning. Null is the default stream; for a per-thread function that becomes hipStreamPerThread.
Stream streamOf(const Operands& operands);

// Null, hipStreamPerThread, and hipStreamLegacy, which is 1 for AMD and 3 for chipStar.
inline bool isDefaultStream(Stream stream) { return reinterpret_cast<uintptr_t>(stream) <= 3; }

// HIP's ordinal: the current device for the default stream, and -1 for a bad stream.
int deviceOf(Stream stream);

// Makes a device the thread's current one for as long as it lives. Calls must be hidden meanwhile.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device);
  ~CurrentDevice();
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;

 private:
  int previous_ = -1;  // if it was another
};

// At most one of the first two is set. A graph's launch has only a stream.
struct Launch {
  const void* hostFunction = nullptr;
  ihipModuleSymbol_t* function = nullptr;
  Dimensions grid{};  // in blocks, of which the last may be partial
  Dimensions block{};
  uint64_t dynamicLds = 0;
  Stream stream = nullptr;
  Dimensions lacking{};  // the threads that a partial block lacks
};

Launch describeLaunch(const Operands& operands);

// In the order of hipMemcpyKind.
enum class Direction : uint8_t { HostToHost, HostToDevice, DeviceToHost, DeviceToDevice };

// One end of a copy, or what a fill writes.
struct Region {
  uint64_t address = 0;     // of the first byte, with symbols and offsets resolved; 0 for an array
  uint64_t pitch = 0;       // bytes from one row to the next
  uint64_t slicePitch = 0;  // and from one slice to the next
  Allocation allocation;    // of the kind Unknown for the host's ordinary memory
};

struct Transfer {
  Region destination;
  Region source;       // of a copy
  uint64_t width = 0;  // in bytes
  uint64_t height = 1;
  uint64_t depth = 1;
  uint32_t value = 0;  // of a fill, in `valueSize` bytes
  uint32_t valueSize = 0;

  uint64_t bytes() const { return width * height * depth; }

  // From where the memory is, whatever the call says. Managed memory counts as the device's.
  Direction direction() const {
    return static_cast<Direction>((source.allocation.isOnHost() ? 0 : 2) +
                                  (destination.allocation.isOnHost() ? 0 : 1));
  }
};

// A copy or a fill.
Transfer describeTransfer(const Operands& operands);

// What is asked for, before the call: rows are not padded yet, and there is no address.
Allocation describeRequest(const Operands& operands);

// After a call that succeeded.
Allocation describeAllocation(const Operands& operands);

// Before the call. If the memory is not known, it has only its address.
Allocation describeFree(const Operands& operands);

}  // namespace hipx::gpu
