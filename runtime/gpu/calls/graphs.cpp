#include "gpu/calls/graphs.h"

#include <map>
#include <set>

#include "common/guarded.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;

struct Executable {
  GraphSteps steps;
  std::shared_ptr<const GraphSteps> enabled;  // made at the first launch after a change
};

Guarded<std::map<const void*, Executable>> executables;

// In the order in which they were added, as far as their dependencies allow.
std::vector<hipGraphNode_t> orderedNodes(hipGraph_t graph) {
  const std::vector<hipGraphNode_t> nodes = nodesOf(graph);
  size_t count = 0;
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

// NOLINTNEXTLINE(misc-no-recursion): as deep as the program nests its graphs
void addSteps(GraphSteps& steps, const void* outermostNode, const NodeDefinition& definition) {
  if (definition.kind == NodeKind::Child) {
    for (hipGraphNode_t node : orderedNodes(definition.child))
      addSteps(steps, outermostNode != nullptr ? outermostNode : node, definitionOf(node));
  }
  if (definition.kind == NodeKind::Child || definition.kind == NodeKind::Other) return;
  GraphStep& step = steps.emplace_back();
  step.kind = definition.kind;
  step.node = outermostNode;
  step.transfer = definition.transfer;
  const hipKernelNodeParams& params = definition.kernel;
  step.kernel = kernelOfNode(params.func, deviceOf(nullptr));
  if (step.kernel == nullptr) return;
  step.launch.grid = {params.gridDim.x, params.gridDim.y, params.gridDim.z};
  step.launch.block = {params.blockDim.x, params.blockDim.y, params.blockDim.z};
  step.launch.dynamicLds = params.sharedMemBytes;
  step.arguments = packArguments(step.kernel->signature, params.kernelParams, params.extra);
}

GraphSteps stepsIn(const NodeDefinition& definition) {
  GraphSteps steps;
  addSteps(steps, nullptr, definition);
  return steps;
}

GraphSteps stepsIn(hipGraph_t graph) { return stepsIn({NodeKind::Child, {}, {}, graph}); }

// Edits the steps of one node, or of all.
template <class Edit>
void change(const void* executable, const void* onlyNode, Edit edit) {
  const auto all = executables.lock();
  const auto found = all->find(executable);
  if (found == all->end()) return;
  for (GraphStep& step : found->second.steps) {
    if (onlyNode == nullptr || step.node == onlyNode) edit(step);
  }
  found->second.enabled = nullptr;
}

// An update keeps the shape of the graph, its nodes' handles and whether they are enabled.
void update(const void* executable, const void* onlyNode, GraphSteps fresh) {
  auto next = fresh.begin();
  change(executable, onlyNode, [&](GraphStep& step) {
    if (next == fresh.end()) return;
    next->node = step.node;
    next->isEnabled = step.isEnabled;
    step = std::move(*next++);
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
struct NodeChange {
  hipGraphExec_t executable;
  hipGraphNode_t node;
  unsigned firstValue;
};

void instantiate(Instantiation& args, void*) {
  Executable executable{stepsIn(args.graph), nullptr};
  executables.lock()->insert_or_assign(*args.executable, std::move(executable));
}

// One that is older than hipx's tracking becomes known by this.
void updateAll(Update& args, void*) {
  GraphSteps steps = stepsIn(args.graph);
  if (executables.lock()->count(args.executable) != 0)
    return update(args.executable, nullptr, std::move(steps));
  executables.lock()->insert({args.executable, {std::move(steps), nullptr}});
}

void updateNode(NodeChange& args, void* functions) {
  const NodeDefinition given =
      static_cast<NodeFunctions*>(functions)->read(reinterpret_cast<char*>(&args.firstValue));
  update(args.executable, args.node, stepsIn(given));
}

void setEnabled(NodeChange& args, void*) {
  change(args.executable, args.node, [&](GraphStep& step) { step.isEnabled = args.firstValue != 0; });
}

template <class Args, void (*Note)(Args&, void* user)>
int ifSucceeded(hipx_call* call, const hipx_site* site) {
  const hooks::HiddenCalls hidden;
  if (succeeded(call)) Note(*reinterpret_cast<Args*>(hooks::argumentsOf(call)), site->user);
  return 0;
}

// Before the call, since afterwards another thread may be given the same handle.
int forget(hipx_call* call, const hipx_site*) {
  const auto& [executable] = hooks::argumentsOf<api::hipGraphExecDestroy>(call);
  executables.lock()->erase(executable);
  return 0;
}

std::shared_ptr<const GraphSteps> enabledOf(const GraphSteps& steps) {
  auto enabled = std::make_shared<GraphSteps>();
  std::map<std::pair<const void*, std::string_view>, uint32_t> launches;
  for (const GraphStep& each : steps) {
    if (!each.isEnabled) continue;
    GraphStep& step = enabled->emplace_back(each);
    if (each.kernel != nullptr)
      step.identicalBefore = launches[{&each.kernel->launches, each.arguments.bytes}]++;
  }
  bool hostFunctionFollows = false;
  for (auto step = enabled->rbegin(); step != enabled->rend(); ++step) {
    step->precedesHostFunction = hostFunctionFollows;
    hostFunctionFollows |= step->kind == NodeKind::Host;
  }
  return enabled;
}

}  // namespace

void trackGraphs() {
  trackModules();
  [[maybe_unused]] static const bool isTracking = [] {
    using hooks::findFunctions, hooks::track;
    track<nullptr, ifSucceeded<Instantiation, instantiate>>(findFunctions("hipGraphInstantiate*"));
    track<nullptr, ifSucceeded<Update, updateAll>>(findFunctions("hipGraphExecUpdate"));
    for (const NodeFunctions& each : allNodeFunctions())
      track<nullptr, ifSucceeded<NodeChange, updateNode>>(each.find("Exec"),
                                                          const_cast<NodeFunctions*>(&each));
    track<nullptr, ifSucceeded<NodeChange, setEnabled>>(findFunctions("hipGraphNodeSetEnabled"));
    track<forget, nullptr>({hooks::indexOf(api::hipGraphExecDestroy::name)});
    hooks::aroundRest([] { executables.lock()->clear(); });
    return true;
  }();
}

std::shared_ptr<const GraphSteps> stepsOfGraph(const void* executable) {
  const auto all = executables.lock();
  const auto found = all->find(executable);
  if (found == all->end()) return nullptr;
  if (found->second.enabled == nullptr) found->second.enabled = enabledOf(found->second.steps);
  return found->second.enabled;
}

}  // namespace hipx::gpu
