// Decoded instructions by address, shared by all threads. They last as long as the cache.
#pragma once

#include <map>
#include <mutex>

#include "common/gpu_memory.h"
#include "shader/checks/path_checker.h"

namespace vgpu {

// The instruction with which three words start, for code that is not in the GPU's memory.
std::unique_ptr<Instruction> decodeWords(const u32* words);

class CodeCache {
 public:
  explicit CodeCache(const GpuMemory& memory) : memory_(memory) {}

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
  const Instruction* link(std::atomic<const Instruction*>& from, u64 address);

  const GpuMemory& memory_;
  std::mutex mutex_;
  std::map<u64, std::unique_ptr<Instruction>> instructions_;
  PathChecker checker_;
};

}  // namespace vgpu
