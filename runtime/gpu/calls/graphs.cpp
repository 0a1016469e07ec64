#include "gpu/calls/graphs.h"

#include <algorithm>
#include <hipx/generated/api.hpp>
#include <map>
#include <set>

#include "common/guarded.h"
#include "common/messages.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;

struct Shadow {
  GraphKernels kernels;
  std::shared_ptr<const GraphKernels> published;  // made at the first launch after a change
};

Guarded<std::map<const void*, Shadow>> allShadows;

// In the order in which they were added, as far as their dependencies allow.
std::vector<hipGraphNode_t> orderedNodes(hipGraph_t graph) {
  size_t count = 0;
  (void)real<api::hipGraphGetNodes>()(graph, nullptr, &count);
  std::vector<hipGraphNode_t> nodes(count);
  if (count == 0 || real<api::hipGraphGetNodes>()(graph, nodes.data(), &count) != hipSuccess) return {};
  count = 0;
  (void)real<api::hipGraphGetEdges>()(graph, nullptr, nullptr, &count);
  std::vector<hipGraphNode_t> from(count);
  std::vector<hipGraphNode_t> to(count);
  if (count != 0) (void)real<api::hipGraphGetEdges>()(graph, from.data(), to.data(), &count);

  struct Vertex {
    size_t position = 0;
    size_t waitsFor = 0;
    std::vector<hipGraphNode_t> dependents;
  };
  std::map<hipGraphNode_t, Vertex> vertices;
  for (size_t edge = 0; edge < from.size(); edge++) {
    vertices[from[edge]].dependents.push_back(to[edge]);
    vertices[to[edge]].waitsFor++;
  }
  std::set<size_t> ready;
  for (size_t position = 0; position < nodes.size(); position++) {
    Vertex& vertex = vertices[nodes[position]];
    vertex.position = position;
    if (vertex.waitsFor == 0) ready.insert(position);
  }
  std::vector<hipGraphNode_t> ordered;
  while (!ready.empty()) {
    ordered.push_back(nodes[ready.extract(ready.begin()).value()]);
    for (hipGraphNode_t dependent : vertices[ordered.back()].dependents) {
      if (--vertices[dependent].waitsFor == 0) ready.insert(vertices[dependent].position);
    }
  }
  return ordered;
}

void addKernel(GraphKernels& kernels, const void* node, const hipKernelNodeParams& params) {
  const LaunchedKernel* kernel = kernelOfNode(params.func, deviceOf(nullptr));
  if (kernel == nullptr)
    return warn("a graph has a kernel that hipx cannot find, so onLaunch will not see it");
  Launch launch;
  launch.grid = {params.gridDim.x, params.gridDim.y, params.gridDim.z};
  launch.block = {params.blockDim.x, params.blockDim.y, params.blockDim.z};
  launch.dynamicLds = params.sharedMemBytes;
  kernels.push_back(
      {node, kernel, launch, packArguments(kernel->signature, params.kernelParams, params.extra)});
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the program nests its graphs
void addGraph(GraphKernels& kernels, const void* outermostNode, hipGraph_t graph) {
  for (hipGraphNode_t node : orderedNodes(graph)) {
    const void* owner = outermostNode != nullptr ? outermostNode : node;
    hipGraphNodeType type = hipGraphNodeTypeEmpty;
    (void)real<api::hipGraphNodeGetType>()(node, &type);
    hipKernelNodeParams params{};
    hipGraph_t child = nullptr;
    if (type == hipGraphNodeTypeKernel &&
        real<api::hipGraphKernelNodeGetParams>()(node, &params) == hipSuccess) {
      addKernel(kernels, owner, params);
    }
    if (type == hipGraphNodeTypeGraph &&
        real<api::hipGraphChildGraphNodeGetGraph>()(node, &child) == hipSuccess) {
      addGraph(kernels, owner, child);
    }
  }
}

GraphKernels kernelsIn(hipGraph_t graph) {
  GraphKernels kernels;
  addGraph(kernels, nullptr, graph);
  return kernels;
}

template <class Edit>
void change(const void* executable, Edit edit) {
  const auto shadows = allShadows.lock();
  const auto found = shadows->find(executable);
  if (found == shadows->end()) return;
  edit(found->second.kernels);
  found->second.published = nullptr;
}

// An update keeps the shape of the graph, its nodes' handles and whether they are enabled.
void update(const void* executable, const void* onlyNode, GraphKernels fresh) {
  change(executable, [&](GraphKernels& kernels) {
    auto next = fresh.begin();
    for (GraphKernel& each : kernels) {
      if (next == fresh.end() || (onlyNode != nullptr && each.node != onlyNode)) continue;
      next->node = each.node;
      next->isEnabled = each.isEnabled;
      each = std::move(*next++);
    }
  });
}

// The parameters that these functions start with. Older releases lack some, so they are not taken from there.
struct Instantiation {
  hipGraphExec_t* executable;
  hipGraph_t graph;
};
struct Update {
  hipGraphExec_t executable;
  hipGraph_t graph;
};
template <class Value>
struct NodeChange {
  hipGraphExec_t executable;
  hipGraphNode_t node;
  Value value;
};
struct AnyNodeParams {
  hipGraphNodeType type;
  int reserved[3];
  union {
    hipKernelNodeParams kernel;
    hipGraph_t child;
  };
};

void instantiate(const Instantiation& args) {
  Shadow shadow{kernelsIn(args.graph), nullptr};
  allShadows.lock()->insert_or_assign(*args.executable, std::move(shadow));
}

void updateAll(const Update& args) { update(args.executable, nullptr, kernelsIn(args.graph)); }

void setKernel(const NodeChange<const hipKernelNodeParams*>& args) {
  GraphKernels fresh;
  addKernel(fresh, args.node, *args.value);
  update(args.executable, args.node, std::move(fresh));
}

void setChild(const NodeChange<hipGraph_t>& args) {
  update(args.executable, args.node, kernelsIn(args.value));
}

void setAny(const NodeChange<const AnyNodeParams*>& args) {
  if (args.value->type == hipGraphNodeTypeKernel)
    setKernel({args.executable, args.node, &args.value->kernel});
  if (args.value->type == hipGraphNodeTypeGraph) setChild({args.executable, args.node, args.value->child});
}

void setEnabled(const NodeChange<unsigned>& args) {
  change(args.executable, [&](GraphKernels& kernels) {
    for (GraphKernel& each : kernels) {
      if (each.node == args.node) each.isEnabled = args.value != 0;
    }
  });
}

template <class Args>
int noteIfMade(hipx_call* call, const hipx_site* site) {
  if (hooks::resultOf<hipError_t>(*call) != hipSuccess) return 0;
  const hooks::HiddenCalls hidden;
  reinterpret_cast<void (*)(const Args&)>(site->user)(
      *reinterpret_cast<const Args*>(hooks::argumentsOf(call)));
  return 0;
}

template <class Args>
void after(const char* functions, void (*note)(const Args&)) {
  hooks::track<nullptr, noteIfMade<Args>>(hooks::findFunctions(functions), reinterpret_cast<void*>(note));
}

// Before the call, since afterwards another thread may be given the same handle.
int forget(hipx_call* call, const hipx_site*) {
  const auto& [executable] = hooks::argumentsOf<api::hipGraphExecDestroy>(call);
  allShadows.lock()->erase(executable);
  return 0;
}

std::shared_ptr<const GraphKernels> publish(const GraphKernels& kernels) {
  auto enabled = std::make_shared<GraphKernels>();
  std::map<std::pair<const void*, std::string_view>, uint32_t> twins;
  for (const GraphKernel& each : kernels) {
    if (!each.isEnabled) continue;
    enabled->emplace_back(each).earlierTwins = twins[{&each.kernel->launches, each.arguments.bytes}]++;
  }
  return enabled;
}

}  // namespace

void trackGraphs() {
  [[maybe_unused]] static const bool isTracking = [] {
    after("hipGraphInstantiate*", instantiate);
    after("hipGraphExecUpdate", updateAll);
    after("hipGraphExecKernelNodeSetParams", setKernel);
    after("hipGraphExecChildGraphNodeSetParams", setChild);
    after("hipGraphExecNodeSetParams", setAny);
    after("hipGraphNodeSetEnabled", setEnabled);
    hooks::track<forget, nullptr>({hooks::indexOf(api::hipGraphExecDestroy::name)});
    return true;
  }();
}

std::shared_ptr<const GraphKernels> kernelsOfGraph(const void* executable) {
  const auto shadows = allShadows.lock();
  const auto found = shadows->find(executable);
  if (found == shadows->end()) return nullptr;
  Shadow& shadow = found->second;
  if (shadow.published == nullptr) shadow.published = publish(shadow.kernels);
  return shadow.published;
}

}  // namespace hipx::gpu
