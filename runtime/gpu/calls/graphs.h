// The kernels that an executable graph will launch. HIP cannot be asked, so hipx keeps a copy of its nodes.
#pragma once

#include <memory>

#include "gpu/calls/kernel_arguments.h"
#include "gpu/calls/launched_kernels.h"

namespace hipx::gpu {

struct GraphKernel {
  const void* node;  // in the outermost graph, so the kernels of a child graph share one
  const LaunchedKernel* kernel;
  Launch launch;
  PackedArguments arguments;
  bool isEnabled = true;
  uint32_t earlierTwins = 0;  // enabled nodes before it with the same kernel and arguments
};

// Each comes after all that it depends on.
using GraphKernels = std::vector<GraphKernel>;

void trackGraphs();

// Null if the graph was instantiated before trackGraphs.
std::shared_ptr<const GraphKernels> kernelsOfGraph(const void* executable);

}  // namespace hipx::gpu
