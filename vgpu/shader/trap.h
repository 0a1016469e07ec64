// Trap handlers, and the hardware registers that s_getreg and s_setreg reach.
#pragma once

#include "shader/wave.h"

namespace vgpu {

// s_trap, at `address`.
void takeTrap(Wave& wave, u64 address, u32 trapId);
void returnFromTrap(Wave& wave, u64 address);
// For each jump inside a handler: one that leads to the runtime's own handler hands the trap over to it.
void followHandlerJump(Wave& wave);

u32 readHardwareRegister(const Wave& wave, u32 id);
void writeHardwareRegister(Wave& wave, u32 id, u32 value);

}  // namespace vgpu
