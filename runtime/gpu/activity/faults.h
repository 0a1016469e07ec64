// Tells the fault listeners of a GPU's memory fault, before the runtime ends the process.
#pragma once

namespace hipx::gpu {

// Called once, at start-up.
void followFaults();

// Call it while HSA runs, before work that may fault. Cheap after the first time.
void watchForFaults();

}  // namespace hipx::gpu
