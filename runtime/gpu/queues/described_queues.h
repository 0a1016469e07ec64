// hsa_amd_queue_create, by which HIP makes its queues from 7.15. ROCr has no intercepting form of it.
#pragma once

namespace hipx::gpu {

// Does nothing on a runtime that lacks the function.
void takeDescribedQueueSlot();

}  // namespace hipx::gpu
