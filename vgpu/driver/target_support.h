// Says why a program cannot run on the chosen target. The runtimes would only report a missing device or
// function, or crash.
#pragma once

namespace vgpu {

// False, after a message, if the loaded ROCm is older than the target.
bool runtimeKnowsTarget();

// Names the program and each library that has kernels, but none for the target.
void reportMissingCode();

}  // namespace vgpu
