// hsa_amd_memory_async_batch_copy, which newer HIP uses for hipMemcpyBatchAsync.
#pragma once

namespace hipx::gpu {

// False on a runtime that lacks the function.
bool takeBatchCopySlot();

// Calls `wait` before each batch is submitted. There is one such function.
void beforeBatchCopies(void (*wait)());

}  // namespace hipx::gpu
