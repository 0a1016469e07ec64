// Kernel arguments for a replacement. The runtime fills in only the hidden ones that the original has.
#pragma once

#include "gpu/elf/kernel_description.h"
#include "gpu/queues/packets.h"

namespace hipx::gpu {

// Whether a hidden argument of this kind follows from a packet and its queue.
bool canWorkOut(std::string_view kind);

bool needsOwnKernargs(const KernelDescription& original, const KernelDescription& replacement);

// Points the dispatch, which is still the original's, at a block that lasts until it has ended. The program's
// own is never edited, as a graph uses it again.
bool rebuildKernargs(Submission& submission, const KernelDescription& original,
                     const KernelDescription& replacement);

}  // namespace hipx::gpu
