// AMD's library that turns a set of events into packets.
#pragma once

#include <hsa/hsa_ven_amd_aqlprofile.h>

#include <optional>

namespace hipx::gpu::counters {

using Aqlprofile = hsa_ven_amd_aqlprofile_1_00_pfn_t;

// Nothing, with the reason in hipx_error, if it cannot be loaded.
std::optional<Aqlprofile> loadAqlprofile();

}  // namespace hipx::gpu::counters
