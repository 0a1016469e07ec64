// What a launch of an executable graph will do. HIP cannot be asked, so hipx keeps a copy of its nodes.
#pragma once

#include <memory>

#include "gpu/calls/graph_nodes.h"
#include "gpu/calls/kernel_arguments.h"
#include "gpu/calls/launched_kernels.h"

namespace hipx::gpu {

// A kernel, copy, fill or host function.
struct GraphStep {
  NodeKind kind;
  const void* node;  // in the outermost graph, so the steps of a child graph share one
  bool isEnabled = true;

  Transfer transfer;  // its allocations may have been freed or made since
  bool precedesHostFunction = false;

  const LaunchedKernel* kernel = nullptr;  // null if it could not be found
  Launch launch;
  PackedArguments arguments;
  uint32_t identicalBefore = 0;  // how many earlier steps launch the same kernel with the same arguments
};

// Each comes after all that it depends on.
using GraphSteps = std::vector<GraphStep>;

void trackGraphs();

// The enabled ones. Null if the graph was instantiated before trackGraphs.
std::shared_ptr<const GraphSteps> stepsOfGraph(const void* executable);

}  // namespace hipx::gpu
