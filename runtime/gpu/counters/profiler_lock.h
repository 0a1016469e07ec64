// What the kernel driver must be told before a GPU's counters can be trusted.
#pragma once

#include "gpu/devices/devices.h"

namespace hipx::gpu::counters {

// Takes the driver's profiler lock, and turns off the peak-TOPS limiter, under which MI300 does not count
// some events. The driver undoes both when the process ends. Tries once for each GPU, and warns of what is
// refused.
void lockForCounting(const Device& gpu);

}  // namespace hipx::gpu::counters
