// One record for each HIP copy or fill, with the call's own direction and size, however HIP carries it out:
// by a DMA engine, by kernels of its own, by several of those, or on the CPU.
#pragma once

#include "gpu/queues/submitter.h"

namespace hipx::gpu {

// A SubmitterObserver.
void followTransfer(Submitter& submitter, hipx_call* call, const hipx_site* site, bool hasReturned);

}  // namespace hipx::gpu
