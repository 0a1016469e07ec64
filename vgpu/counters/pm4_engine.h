// Runs one queue's PM4 command buffers: ROCr's cache flushes, and aqlprofile's counter programs.
//
// Mistakes that would give wrong counts on hardware are thrown as WaveError.
#pragma once

#include <deque>
#include <vector>

#include "driver/gpu.h"

namespace vgpu {

class Pm4Engine {
 public:
  explicit Pm4Engine(Gpu& gpu) : gpu_(gpu) {}

  // The packet has appeared in the queue. Its buffers are in flight from now on.
  void submit(const pm4::AqlPacket& packet);

  // False if the commands have to wait for the queue's kernels.
  bool tryRunOldest(bool barrierBit, bool queueIsIdle);

  void checkDispatch(bool barrierBit) const;

  // Whether this queue's waves feed the GPU's counters.
  bool countingEnabled() const { return countingEnabled_; }

 private:
  struct CommandBuffer {
    u64 address;
    std::vector<u32> words;
    bool waitsForKernels = false;
    bool readsOrStopsCounters = false;
    u64 firstOutput = 0;
  };

  std::vector<u32> fetch(u64 address, u32 wordCount) const;
  void run(pm4::Opcode opcode, const u32* operands, u32 operandCount, u32 xcc);
  void copyData(const u32* operands, u32 xcc);
  void writeRegister(u32 address, u32 value);

  Gpu& gpu_;
  std::deque<CommandBuffer> inFlight_;
  bool countingEnabled_ = false;
  bool startedCounters_ = false;
};

}  // namespace vgpu
