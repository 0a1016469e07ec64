// onDeviceReady and onShutdown: the span in which this process uses each GPU.
#pragma once

#include "gpu/devices/devices.h"

namespace hipx::gpu {

// Returns once the GPU's listeners have run, on this thread or on another.
void noteDeviceUse(hsa_agent_t agent);

// Its position among HSA's GPUs, or -1. HIP's ordinals cannot be had while HIP is starting.
int32_t gpuIndexOf(hsa_agent_t agent);

// For an agent that a tool passes. Null, with the reason in hipx_error, if it is no GPU of the running HSA.
const Device* requireGpu(uint64_t agent);

// Called once, at start-up.
void followDeviceUse();

}  // namespace hipx::gpu
