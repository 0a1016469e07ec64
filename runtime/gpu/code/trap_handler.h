// Trap handlers. HSA has no call for them, so they go straight to the kernel driver.
#pragma once

#include "gpu/devices/devices.h"

namespace hipx::gpu {

struct TrapHandler {
  uint64_t entry = 0;
  uint64_t memory = 0;
};

// The driver cannot be asked which handler it has, so ROCr is watched while it sets its own, inside hsa_init.
void learnRuntimeTrapHandlers();

// Zeros if HSA started before `learnRuntimeTrapHandlers`.
TrapHandler runtimeTrapHandler(const Device& gpu);

}  // namespace hipx::gpu
