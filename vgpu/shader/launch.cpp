#include "shader/launch.h"

#include "common/bit_field.h"
#include "shader/isa/addressing.h"
#include "shader/kernel_name.h"

namespace vgpu {
namespace {

constexpr u32 kMaxLdsBytes = 64 * 1024;
constexpr u32 kMaxScratchBytesOfWave = 8191 * 1024;
// Code that loads the arguments where the firmware is too old to preload them.
constexpr u32 kPreloadingPrologueBytes = 256;

void check(const Launch& launch) {
  const hsa_kernel_dispatch_packet_t& packet = launch.dispatch.packet;
  const auto require = [&](const char* what, u64 value, u64 least, u64 most) {
    if (value >= least && value <= most) return;
    const std::string bound =
        value < least ? "least " + std::to_string(least) : "most " + std::to_string(most);
    refusePacket("the packet's " + std::string(what) + " is " + std::to_string(value) + ", but must be at " +
                 bound + " for kernel " + launch.kernelName());
  };
  const auto& size = launch.groupSize;
  require("work-group size", u64{size[0]} * size[1] * size[2], 1, kMaxGroupSize);
  require("LDS size", packet.group_segment_size, launch.descriptor.ldsBytes, kMaxLdsBytes);
  require("scratch size", packet.private_segment_size, launch.descriptor.scratchBytes,
          kMaxScratchBytesOfWave / launch.laneCount);
}

u32 preloadedWords(const KernelDescriptor& descriptor) { return descriptor.argumentPreload & 0x7f; }

// The registers that the descriptor asks for are packed in the order of its bits. Preloaded arguments follow.
void layOutUserRegisters(Launch& launch) {
  const Dispatch& dispatch = launch.dispatch;
  u32* next = launch.userRegisters.data();
  u32 wanted = launch.descriptor.properties;
  const auto offer = [&](const auto& value) {
    if (wanted & 1) {
      memcpy(next, &value, sizeof value);
      next += sizeof(value) / sizeof(u32);
    }
    wanted >>= 1;
  };
  offer(kScratchDescriptor);
  offer(dispatch.packetAddress);
  offer(dispatch.queueAddress);
  offer(launch.arguments);
  offer(dispatch.index);
  offer(kFlatScratchBase);
  offer(dispatch.packet.private_segment_size);

  const u32 preloaded = preloadedWords(launch.descriptor);
  if (preloaded == 0) return;
  if (preloaded > launch.userRegisters.end() - next) {
    refuseInstruction("kernel " + launch.kernelName() +
                      " preloads more arguments than its user registers hold");
  }
  const u64 first = launch.arguments + (launch.descriptor.argumentPreload >> 7) * sizeof(u32);
  MemoryView(launch.device.memory).read(first, next, preloaded * sizeof(u32));
}

}  // namespace

// The descriptor counts in blocks. One file holds the vector registers, and then the accumulation registers.
RegisterCounts registerCounts(const KernelDescriptor& descriptor) {
  if (target().has(kRdna3Instructions)) {
    const u32 block = descriptor.laneCount() == kLanes ? 4 : 8;
    return {kVcc, (bitField(descriptor.resources1, 0, 6) + 1) * block,
            0};  // every wave has all scalar registers
  }
  const u32 all = (bitField(descriptor.resources1, 0, 6) + 1) * 8;
  const u32 vector = std::min(all, (bitField(descriptor.resources3, 0, 6) + 1) * 4);
  return {(bitField(descriptor.resources1, 6, 4) + 1) * 8, vector, std::min(all - vector, kFirstAccumulator)};
}

Launch::Launch(Device& device, const Dispatch& dispatch, const CodeCaches& caches)
    : device(device),
      dispatch(dispatch),
      arguments(reinterpret_cast<u64>(dispatch.packet.kernarg_address)),
      gridSize{dispatch.packet.grid_size_x, dispatch.packet.grid_size_y, dispatch.packet.grid_size_z},
      groupSize{dispatch.packet.workgroup_size_x, dispatch.packet.workgroup_size_y,
                dispatch.packet.workgroup_size_z} {
  MemoryView(device.memory).read(dispatch.packet.kernel_object, &descriptor, sizeof descriptor);
  laneCount = descriptor.laneCount();
  code = std::atomic_load(&caches[laneCount == kLanes]);
  check(*this);
  groupCount = 1;
  for (u32 axis = 0; axis < 3; axis++) {
    groupCounts[axis] = (u64{gridSize[axis]} + groupSize[axis] - 1) / groupSize[axis];
    groupCount *= groupCounts[axis];
  }
  layOutUserRegisters(*this);
  const u64 entryAddress = codeAddress() + (preloadedWords(descriptor) > 0 ? kPreloadingPrologueBytes : 0);
  device.memory.find(entryAddress, Access::Execute);  // even if the code is still cached
  entry = code->at(entryAddress);
  if (!dispatch.checked) return;
  registers = registerCounts(descriptor);
  firstCheckpoint = code->checker().start(entry, registers);
}

std::string Launch::kernelName() const {
  return findKernelName(device.memory, dispatch.packet.kernel_object);
}

}  // namespace vgpu
