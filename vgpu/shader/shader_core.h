// What the command processor asks of the part that runs machine code.
#pragma once

#include <hsa/hsa.h>

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "common/clock.h"
#include "common/gpu_memory.h"
#include "targets/target.h"

namespace vgpu {

// A kernel that cannot go on. `code` is what the hardware stores in the queue's error signal.
struct WaveError {
  static constexpr u32 kBadPacket = 0x20;
  static constexpr u32 kMemoryViolation = 0x20000000;
  static constexpr u32 kIllegalInstruction = 0x40000000;
  static constexpr u32 kTrap = 0x80000000;

  u32 code;
  std::string message;  // names the kernel and the instruction
};

[[noreturn]] inline void refusePacket(const std::string& message) {
  throw WaveError{WaveError::kBadPacket, message};
}

// Wave instructions by the classes that the hardware's counters know.
struct ExecutionCounts {
  u64 waves = 0;
  u64 instructions = 0;
  u64 vectorAlu = 0;
  u64 scalarAlu = 0;
  u64 scalarMemory = 0;
  u64 flat = 0;
  u64 lds = 0;
  u64 vectorMemoryReads = 0;
  u64 vectorMemoryWrites = 0;
};
using CountsByEngine = std::array<ExecutionCounts, kMaxShaderEngines>;  // numbered through all XCCs

struct TrapHandler {
  u64 entry = 0;
  u64 memory = 0;
  bool belongsToRuntime = true;  // ROCr's own is not run: its report is made for it
  u64 runtimeEntry = 0;          // to which a handler may pass a trap on
};

struct Dispatch {
  hsa_kernel_dispatch_packet_t packet;
  u64 packetAddress;
  u64 queueAddress;
  u64 index;
  bool cooperative;  // all groups are resident at once, and may wait for each other
  bool checked;      // against the rules in checks/
  TrapHandler trapHandler;
  const std::atomic<bool>* cancelled;  // set when the queue is destroyed under a running kernel
};

// One for each GPU. Any number of threads may call run at once, and their kernels may wait for each other.
class ShaderCore {
 public:
  ShaderCore(const GpuMemory& memory, const GpuClock& clock, std::function<void(u32 eventId)> raiseEvent);
  ~ShaderCore();

  // Returns when the kernel has ended. Throws MemoryFault or WaveError.
  CountsByEngine run(const Dispatch& dispatch);

  void invalidateInstructionCache(u64 address = 0, u64 size = ~u64{0});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vgpu
