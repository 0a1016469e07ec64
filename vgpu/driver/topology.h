// The files in which the kernel driver describes the machine. Node 0 is the CPU, and the GPUs follow.
#pragma once

#include <map>
#include <string>

#include "common/types.h"

namespace vgpu {

constexpr u32 kFirstGpuId = 0x90a0;
// Far above a real GPU's render node, which a graphics driver in the same process may want.
constexpr u32 kFirstRenderMinor = 240;
constexpr u32 kFirstPciBus = 3;
constexpr u32 kAmdVendorId = 0x1002;
constexpr u32 kMemoryClockMhz = 1600;

// Their contents, by names such as "nodes/1/properties".
std::map<std::string, std::string> topologyFiles();

}  // namespace vgpu
