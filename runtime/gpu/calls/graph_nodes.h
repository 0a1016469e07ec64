// What each node of a graph does, before the graph is instantiated.
#pragma once

#include <hipx/generated/api.hpp>

#include "gpu/calls/operations.h"

namespace hipx::gpu {

enum class NodeKind : uint8_t { Other, Kernel, Copy, Fill, Host, Child };

// The members that its kind does not use are empty, as is the transfer of a node that hipx did not see made.
struct NodeDefinition {
  NodeKind kind = NodeKind::Other;
  Transfer transfer{};
  hipKernelNodeParams kernel{};
  hipGraph_t child = nullptr;
};

// The functions that give a node of one kind its parameters are named PREFIXGraphAddKINDNodeSUFFIX,
// PREFIXGraphKINDNodeSetParamsSUFFIX and PREFIXGraphExecKINDNodeSetParamsSUFFIX.
struct NodeFunctions {
  const char *prefix, *kind, *suffix;
  // Takes the arguments that follow those which say what node it is.
  NodeDefinition (*read)(char* arguments);

  // `scope` is "Add", "" or "Exec". Empty if this release has no such function.
  std::vector<size_t> find(std::string_view scope) const;
};
const std::vector<NodeFunctions>& allNodeFunctions();

std::vector<hipGraphNode_t> nodesOf(hipGraph_t graph);
NodeDefinition definitionOf(hipGraphNode_t node);

// HIP gives back only some of the parameters of a copy or a fill, so from now on hipx notes them as they are
// set or captured.
void trackTransferNodes();

}  // namespace hipx::gpu
