// Decoded instructions by address, shared by all threads. They last as long as the cache.
#pragma once

#include <map>
#include <mutex>

#include "common/gpu_memory.h"
#include "shader/checks/path_checker.h"

namespace vgpu {

constexpr u32 kLongestInstructionWords = 3;

// The instruction with which so many words start, for code that is not in the GPU's memory.
std::unique_ptr<Instruction> decodeWords(const u32* words, u32 laneCount);

class CodeCache {
 public:
  CodeCache(const GpuMemory& memory, u32 laneCount) : memory_(memory), laneCount_(laneCount) {}

  u32 laneCount() const { return laneCount_; }

  // An instruction that cannot be decoded refuses when it is executed. Throws MemoryFault.
  const Instruction* at(u64 address);

  bool holdsAnyOf(u64 address, u64 size);

  PathChecker& checker() { return checker_; }

  const Instruction* after(const Instruction& instruction) {
    const Instruction* next = instruction.next.load(std::memory_order_acquire);
    return next != nullptr ? next : link(instruction.next, instruction.end());
  }

  const Instruction* target(const Instruction& jump, u64 address) {
    const Instruction* last = jump.lastTarget.load(std::memory_order_acquire);
    return last != nullptr && last->address == address ? last : link(jump.lastTarget, address);
  }

 private:
  std::unique_ptr<Instruction> decode(u64 address) const;
  const Instruction* link(std::atomic<const Instruction*>& from, u64 address);

  const GpuMemory& memory_;
  const u32 laneCount_;
  std::mutex mutex_;
  std::map<u64, std::unique_ptr<Instruction>> instructions_;
  PathChecker checker_;
};

}  // namespace vgpu
