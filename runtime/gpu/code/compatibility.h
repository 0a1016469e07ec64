// Whether one kernel can run in the place of another.
#pragma once

#include <hsa/hsa.h>

#include "gpu/elf/kernel_description.h"

namespace hipx::gpu {

// If not, hipx_error says why.
bool canReplace(const KernelDescription& original, const KernelDescription& replacement, hsa_agent_t agent);

// In bytes, for one block.
uint32_t ldsLimitOf(hsa_agent_t agent);

}  // namespace hipx::gpu
