// Wraps HSA's loading of code objects: tells tools, carries out their replacements, and feeds
// kernels.h.
#pragma once

namespace hipx::gpu {

// Called once, at start-up.
void followLoads();

}  // namespace hipx::gpu
