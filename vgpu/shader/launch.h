// A dispatch that has been checked against its kernel, in the form that its waves use.
#pragma once

#include <memory>

#include "shader/decode/code_cache.h"
#include "shader/global_barriers.h"
#include "shader/shader_core.h"

namespace vgpu {

constexpr u32 kMaxUserRegisters = 16;

// What all the kernels on one GPU share.
struct Device {
  const GpuMemory& memory;
  const GpuClock& clock;
  std::function<void(u32 eventId)> raiseEvent;
  GlobalBarriers globalBarriers;
};

// ROCr's own kernels have the older, longer header, which agrees with this wherever it is not zero.
struct KernelDescriptor {
  static constexpr u16 kWavesOf32 = 1 << 10;
  static constexpr u16 kUsesDynamicStack = 1 << 11;

  u32 laneCount() const { return properties & kWavesOf32 ? target().waveSize : kLanes; }

  u32 ldsBytes;
  u32 scratchBytes;
  u32 argumentBytes;  // 0 if not stated
  u32 reserved0;
  i64 entryOffset;
  u32 reserved1[5];
  u32 resources3;
  u32 resources1;
  u32 resources2;
  u16 properties;       // the low bits ask for user registers
  u16 argumentPreload;  // a number of words in the low 7 bits, and the first of them above
  u32 reserved2;
};
static_assert(sizeof(KernelDescriptor) == 64);

RegisterCounts registerCounts(const KernelDescriptor& descriptor);

// For waves of 32 and of 64, in which the same bytes mean different things.
using CodeCaches = std::array<std::shared_ptr<CodeCache>, 2>;

struct Launch {
  // Throws WaveError if the packet does not suit the kernel or the GPU.
  Launch(Device& device, const Dispatch& dispatch, const CodeCaches& caches);

  bool pointsIntoArguments(u64 address) const { return address - arguments < descriptor.argumentBytes; }
  u64 codeAddress() const { return dispatch.packet.kernel_object + descriptor.entryOffset; }
  std::string kernelName() const;

  Device& device;
  const Dispatch& dispatch;
  std::shared_ptr<CodeCache> code;
  KernelDescriptor descriptor;
  u32 laneCount;
  const Instruction* entry;
  const Checkpoint* firstCheckpoint = nullptr;  // if the dispatch is checked
  RegisterCounts registers{kScalarRegisters, kFirstAccumulator,
                           kFirstAccumulator};  // all, unless it is checked
  u64 arguments;
  std::array<u32, 3> gridSize;  // in work-items
  std::array<u32, 3> groupSize;
  std::array<u32, 3> groupCounts;
  u64 groupCount;
  std::array<u32, kMaxUserRegisters> userRegisters{};  // the same for every wave
};

}  // namespace vgpu
