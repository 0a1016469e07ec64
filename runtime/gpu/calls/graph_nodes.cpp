#include "gpu/calls/graph_nodes.h"

#include <algorithm>
#include <map>

#include "common/guarded.h"
#include "gpu/calls/streams.h"
#include "hooks/call/call_storage.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;

Guarded<std::map<hipGraphNode_t, Transfer>> transfers;

// Only the oldest releases have this type of node.
template <class Type>
auto isRowCopy(Type type) -> decltype(type == Type::hipGraphNodeTypeMemcpy1D) {
  return type == Type::hipGraphNodeTypeMemcpy1D;
}
[[maybe_unused]] bool isRowCopy(int) { return false; }

NodeKind kindOf(hipGraphNodeType type) {
  switch (type) {
    case hipGraphNodeTypeKernel: return NodeKind::Kernel;
    case hipGraphNodeTypeMemcpy:
    case hipGraphNodeTypeMemcpyFromSymbol:
    case hipGraphNodeTypeMemcpyToSymbol: return NodeKind::Copy;
    case hipGraphNodeTypeMemset: return NodeKind::Fill;
    case hipGraphNodeTypeHost: return NodeKind::Host;
    case hipGraphNodeTypeGraph: return NodeKind::Child;
    default: return isRowCopy(type) ? NodeKind::Copy : NodeKind::Other;
  }
}

template <class Value>
Value& valueAt(char* arguments) {
  return *reinterpret_cast<Value*>(arguments);
}

NodeDefinition readKernel(char* arguments) {
  return {NodeKind::Kernel, {}, *valueAt<hipKernelNodeParams*>(arguments)};
}

NodeDefinition readChild(char* arguments) {
  return {NodeKind::Child, {}, {}, valueAt<hipGraph_t>(arguments)};
}

// A copy node takes the same arguments as the function `Like`, which copies at once.
template <class Like>
NodeDefinition readCopy(char* arguments) {
  static const hooks::Function& like = hooks::kFunctions[hooks::indexOf(Like::name)];
  return {NodeKind::Copy, describeTransfer(Operands::outsideCall(like, arguments))};
}

template <class Params>
NodeDefinition readFill(char* arguments) {
  const Params& params = *valueAt<Params*>(arguments);
  Transfer fill;
  fill.width = params.width * params.elementSize;
  fill.height = params.height;
  fill.valueSize = std::min(params.elementSize, 4U);
  fill.value = params.value & ((uint64_t{1} << 8 * fill.valueSize) - 1);
  const uint64_t pitch = params.pitch != 0 ? params.pitch : fill.width;
  fill.destination = {reinterpret_cast<uint64_t>(params.dst), pitch, pitch * fill.height, {}};
  return {NodeKind::Fill, fill};
}

#if HIP_VERSION_MAJOR == 6
// HIP_MEMSET_NODE_PARAMS, which not all of these releases have.
struct DriverFillParams {
  void* dst;
  size_t pitch;
  unsigned value, elementSize;
  size_t width, height;
};
#else
using DriverFillParams = hipMemsetParams;
#endif

// A hipGraphNodeParams, which older releases lack: the node's type, then a union of each type's parameters.
NodeDefinition readAny(char* arguments) {
  constexpr size_t kUnionOffset = 16;
  constexpr size_t kCopyOffset = 16;  // of `copyParams` in a hipMemcpyNodeParams
  const NodeKind kind = kindOf(*valueAt<hipGraphNodeType*>(arguments));
  char* params = valueAt<char*>(arguments) + kUnionOffset + (kind == NodeKind::Copy ? kCopyOffset : 0);
  char* pointerToParams = reinterpret_cast<char*>(&params);
  switch (kind) {
    case NodeKind::Kernel: return readKernel(pointerToParams);
    case NodeKind::Copy: return readCopy<api::hipMemcpy3D>(pointerToParams);
    case NodeKind::Fill: return readFill<hipMemsetParams>(pointerToParams);
    case NodeKind::Child: return readChild(params);
    default: return {kind};
  }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the program nests its graphs
void copyTransfers(hipGraph_t original, hipGraph_t clone) {
  if (original == clone) return;
  for (hipGraphNode_t node : nodesOf(clone)) transfers.lock()->erase(node);  // its handle may be a used one
  for (hipGraphNode_t node : nodesOf(original)) {
    hipGraphNode_t cloned = nullptr;
    if (real<api::hipGraphNodeFindInClone>()(&cloned, node, clone) != hipSuccess) continue;
    const NodeDefinition definition = definitionOf(node);
    if (definition.child != nullptr) copyTransfers(definition.child, definitionOf(cloned).child);
    if (definition.transfer.bytes() != 0) transfers.lock()->insert_or_assign(cloned, definition.transfer);
  }
}

int afterClone(hipx_call* call, const hipx_site*) {
  const auto& [clone, original] = hooks::argumentsOf<api::hipGraphClone>(call);
  const hooks::HiddenCalls hidden;
  if (succeeded(call)) copyTransfers(original, *clone);
  return 0;
}

// A function that adds a node starts with (&node, graph, dependencies, count), and one that changes it with
// (node).
template <bool IsAdded>
int afterDefinition(hipx_call* call, const hipx_site* site) {
  if (!succeeded(call)) return 0;
  const hooks::HiddenCalls hidden;
  char* arguments = hooks::argumentsOf(call);
  hipGraphNode_t node = IsAdded ? *valueAt<hipGraphNode_t*>(arguments) : valueAt<hipGraphNode_t>(arguments);
  const NodeDefinition given =
      static_cast<NodeFunctions*>(site->user)->read(arguments + (IsAdded ? 4 : 1) * sizeof(void*));
  if (given.child != nullptr) copyTransfers(given.child, definitionOf(node).child);
  if (given.kind == NodeKind::Copy || given.kind == NodeKind::Fill)
    transfers.lock()->insert_or_assign(node, given.transfer);
  return 0;
}

// HIP does not say which node a captured call has made, so the graph's nodes before and after it are
// compared.
struct Capture {
  hipGraph_t graph;
  hipGraphNode_t *earlierNodes, *earlierEnd;  // sorted

  static Capture& of(hipx_call* call) {
    return *static_cast<Capture*>(hipx_call_state(call, &transfers, sizeof(Capture)));
  }
};

hipGraph_t graphCapturedBy(Stream stream) {
  const hooks::HiddenCalls hidden;
  hipStreamCaptureStatus status{};
  unsigned long long id = 0;
  hipGraph_t graph = nullptr;
  (void)real<api::hipStreamGetCaptureInfo_v2>()(stream, &status, &id, &graph, nullptr, nullptr);
  return graph;
}

// A call's storage cannot be reached while calls are hidden.
int beforeTransfer(hipx_call* call, const hipx_site* site) {
  const detail::Preserved preserved(*call->thread);
  Stream stream = streamOf(Operands(hooks::functionOf(*site), call));
  if (!isCapturing(stream)) return 0;
  Capture& capture = Capture::of(call);
  capture.graph = graphCapturedBy(stream);
  const std::vector<hipGraphNode_t> nodes = nodesOf(capture.graph);
  capture.earlierNodes =
      static_cast<hipGraphNode_t*>(hooks::allocateForCall(call, nodes.size() * sizeof(void*)));
  capture.earlierEnd = std::copy(nodes.begin(), nodes.end(), capture.earlierNodes);
  std::sort(capture.earlierNodes, capture.earlierEnd);
  return 0;
}

int afterTransfer(hipx_call* call, const hipx_site* site) {
  const Capture& capture = Capture::of(call);
  if (capture.graph == nullptr || !succeeded(call)) return 0;
  const hooks::HiddenCalls hidden;
  std::vector<hipGraphNode_t> added;
  for (hipGraphNode_t node : nodesOf(capture.graph)) {
    if (!std::binary_search(capture.earlierNodes, capture.earlierEnd, node)) added.push_back(node);
  }
  const Operands operands(hooks::functionOf(*site), call);
  const Transfer transfer =
      added.size() == 1 && operands.count() == 1 ? describeTransfer(operands) : Transfer{};
  for (hipGraphNode_t node : added) transfers.lock()->insert_or_assign(node, transfer);
  return 0;
}

}  // namespace

std::vector<size_t> NodeFunctions::find(std::string_view scope) const {
  const char* action = scope == "Add" ? "Node" : "NodeSetParams";
  return hooks::functionsNamed(std::string(prefix) + "Graph" + std::string(scope) + kind + action + suffix);
}

const std::vector<NodeFunctions>& allNodeFunctions() {
  static const auto* all = new std::vector<NodeFunctions>{
      {"hip", "", "", readAny},
      {"hip", "Kernel", "", readKernel},
      {"hip", "ChildGraph", "", readChild},
      {"hip", "Memcpy", "", readCopy<api::hipMemcpy3D>},
      {"hip", "Memcpy", "1D", readCopy<api::hipMemcpy>},
      {"hip", "Memcpy", "ToSymbol", readCopy<api::hipMemcpyToSymbol>},
      {"hip", "Memcpy", "FromSymbol", readCopy<api::hipMemcpyFromSymbol>},
      {"hipDrv", "Memcpy", "", readCopy<api::hipDrvMemcpy3D>},
      {"hip", "Memset", "", readFill<hipMemsetParams>},
      {"hipDrv", "Memset", "", readFill<DriverFillParams>},
  };
  return *all;
}

std::vector<hipGraphNode_t> nodesOf(hipGraph_t graph) {
  const hooks::HiddenCalls hidden;
  size_t count = 0;
  (void)real<api::hipGraphGetNodes>()(graph, nullptr, &count);
  std::vector<hipGraphNode_t> nodes(count);
  if (count == 0 || real<api::hipGraphGetNodes>()(graph, nodes.data(), &count) != hipSuccess) return {};
  return nodes;
}

NodeDefinition definitionOf(hipGraphNode_t node) {
  hipGraphNodeType type = hipGraphNodeTypeEmpty;
  (void)real<api::hipGraphNodeGetType>()(node, &type);
  NodeDefinition found{kindOf(type)};
  if (found.kind == NodeKind::Kernel) (void)real<api::hipGraphKernelNodeGetParams>()(node, &found.kernel);
  if (found.kind == NodeKind::Child) (void)real<api::hipGraphChildGraphNodeGetGraph>()(node, &found.child);
  if (found.kind == NodeKind::Copy || found.kind == NodeKind::Fill)
    found.transfer = (*transfers.lock())[node];
  return found;
}

void trackTransferNodes() {
  [[maybe_unused]] static const bool isTracking = [] {
    for (const NodeFunctions& each : allNodeFunctions()) {
      hooks::track<nullptr, afterDefinition<true>>(each.find("Add"), const_cast<NodeFunctions*>(&each));
      hooks::track<nullptr, afterDefinition<false>>(each.find(""), const_cast<NodeFunctions*>(&each));
    }
    hooks::track<nullptr, afterClone>({hooks::indexOf(api::hipGraphClone::name)});
    hooks::track<beforeTransfer, afterTransfer>(functionsThat(Meaning::Copy));
    hooks::track<beforeTransfer, afterTransfer>(functionsThat(Meaning::Fill));
    return true;
  }();
}

}  // namespace hipx::gpu
