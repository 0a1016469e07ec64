// The files in which the kernel driver describes the machine. Node 0 is the CPU, and the GPUs follow.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/types.h"

namespace vgpu {

constexpr u32 kFirstGpuId = 0x90a0;
// Far above a real GPU's render node, which a graphics driver in the same process may want.
constexpr u32 kFirstRenderMinor = 240;
constexpr u32 kGlobalWaveSyncResources = 64;

// The contents of a file such as "nodes/1/properties".
std::optional<std::string> topologyFile(std::string_view name);

}  // namespace vgpu
