// One GPU's performance counter registers, which all its queues share. Misuse is thrown as WaveError.
#pragma once

#include <map>

#include "counters/pm4.h"
#include "shader/shader_core.h"

namespace vgpu {

class CounterBank {
 public:
  void write(u32 address, u32 value);
  u32 read(u32 address, u32 xcc) const;

  void kernelStarted();
  void kernelEnded(const CountsByEngine& counts);

 private:
  struct Counter {
    u32 event = 0;
    std::array<u64, kMaxShaderEngines> live{};
    std::array<u64, kMaxShaderEngines> sampled{};  // what the value registers show
  };

  u32 sqEvent(u32 number) const;
  void checkLevels(u32 number) const;
  void control(u32 value);
  void countCycles();

  std::map<u32, Counter> sq_, grbm_;  // those that have been given an event, by number
  u32 engineChoice_ = pm4::kAllEngines;
  u32 sqStages_ = 0;
  bool counting_ = false;
  u32 runningKernels_ = 0;
  u64 cyclesCountedUntil_ = 0;
};

}  // namespace vgpu
