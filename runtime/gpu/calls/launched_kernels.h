// From the function that a HIP call names to the loaded kernel.
#pragma once

#include <atomic>

#include "gpu/calls/operations.h"
#include "gpu/kernels/kernels.h"
#include "gpu/kernels/signatures.h"

namespace hipx::gpu {

// Never freed.
struct LaunchedKernel {
  const Kernel& kernel;
  std::atomic<uint64_t>& launches;  // shared by all kernels of its name
  const Signature& signature;
};

// Starts following modules and libraries, whose kernels may share a name.
void trackModules();

// Has HIP load the kernel if it has not yet. Null if HIP knows no such function.
const LaunchedKernel* kernelOf(const Launch& launch, int device);

// A graph's node holds either kind of function in one field.
const LaunchedKernel* kernelOfNode(void* function, int device);

}  // namespace hipx::gpu
