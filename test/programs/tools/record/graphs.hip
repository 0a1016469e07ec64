// Graphs with copy and fill nodes. A second argument plants a fault.
#include <hip/hip_runtime.h>

#include <string>

#include "../../vgpu/driver/cases.h"

__global__ void add(int* values, int amount) { values[threadIdx.x] += amount; }

__device__ int variable[4];

namespace {

constexpr size_t kInt = sizeof(int);

std::string fault;
hipStream_t stream;
int* device;

void setUp() {
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  OK(hipMalloc(&device, 8 * kInt));
}

hipGraph_t newGraph() {
  hipGraph_t graph;
  OK(hipGraphCreate(&graph, 0));
  return graph;
}

hipGraphExec_t instantiate(hipGraph_t graph) {
  hipGraphExec_t executable;
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  return executable;
}

void launch(hipGraphExec_t executable) {
  OK(hipGraphLaunch(executable, stream));
  OK(hipStreamSynchronize(stream));
}

hipMemsetParams fillOf(int* start, size_t count, unsigned value) {
  hipMemsetParams fill{};
  fill.dst = start;
  fill.elementSize = kInt;
  fill.width = count;
  fill.height = 1;
  fill.value = value;
  return fill;
}

// Two rows of one int each, from `device`, whose rows have four.
hipMemcpy3DParms columnTo(int* host, size_t column) {
  hipMemcpy3DParms copy{};
  copy.srcPtr = make_hipPitchedPtr(device, 4 * kInt, 4 * kInt, 2);
  copy.srcPos = make_hipPos(column * kInt, 0, 0);
  copy.dstPtr = make_hipPitchedPtr(host, kInt, kInt, 2);
  copy.extent = make_hipExtent(kInt, 2, 1);
  copy.kind = hipMemcpyDeviceToHost;
  return copy;
}

void captured() {
  setUp();
  int* input;
  OK(hipHostMalloc(&input, 2 * kInt));
  input[0] = 1;
  input[1] = fault == "input" ? 9 : 2;
  int output[2];
  hipGraph_t graph;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipMemsetAsync(device, 0, 8 * kInt, stream));
  OK(hipMemcpyAsync(device, input, 2 * kInt, hipMemcpyHostToDevice, stream));
  add<<<1, 4, 0, stream>>>(device, 10);
  if (fault == "fill") OK(hipMemsetAsync(device + 1, 0, kInt, stream));
  OK(hipMemcpyAsync(output, device + (fault == "offset" ? 2 : 1), 2 * kInt, hipMemcpyDeviceToHost, stream));
  OK(hipStreamEndCapture(stream, &graph));
  hipGraphExec_t executable = instantiate(graph);
  for (int round = 0; round < 2; round++) launch(executable);
  CHECK(!fault.empty() || (output[0] == 12 && output[1] == 10));
}

void inPlace() {
  setUp();
  int value = 1;
  hipGraph_t graph;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipMemcpyAsync(device, &value, kInt, hipMemcpyHostToDevice, stream));
  add<<<1, 1, 0, stream>>>(device, 10);
  OK(hipMemcpyAsync(&value, device, kInt, hipMemcpyDeviceToHost, stream));
  OK(hipStreamEndCapture(stream, &graph));
  launch(instantiate(graph));
  CHECK(value == 11);
}

void hostFunction() {
  setUp();
  static int value = 1;
  hipGraph_t graph = newGraph();
  hipGraphNode_t in, host, out;
  const hipHostNodeParams increment{[](void*) { value++; }, nullptr};
  OK(hipGraphAddMemcpyNode1D(&in, graph, nullptr, 0, device, &value, kInt, hipMemcpyHostToDevice));
  OK(hipGraphAddHostNode(&host, graph, &in, 1, &increment));
  OK(hipGraphAddMemcpyNode1D(&out, graph, &host, 1, device + 1, device, kInt, hipMemcpyDeviceToDevice));
  launch(instantiate(graph));
  CHECK(value == 2);
}

// No graph here has a kernel.
void built() {
  setUp();
  int input = fault == "input" ? 9 : 5;
  int output[2] = {};
  hipGraphNode_t fill, child, toSymbol, fromSymbol, column;
  hipGraph_t inner = newGraph();
  hipMemsetParams sevens = fillOf(device, 8, 7);
  OK(hipGraphAddMemsetNode(&fill, inner, nullptr, 0, &sevens));
  hipGraph_t graph = newGraph();
  OK(hipGraphAddChildGraphNode(&child, graph, nullptr, 0, inner));
  OK(hipGraphAddMemcpyNodeToSymbol(&toSymbol, graph, &child, 1, HIP_SYMBOL(variable), &input, kInt, 2 * kInt,
                                   hipMemcpyHostToDevice));
  OK(hipGraphAddMemcpyNodeFromSymbol(&fromSymbol, graph, &toSymbol, 1, device + 5, HIP_SYMBOL(variable), kInt,
                                     2 * kInt, hipMemcpyDeviceToDevice));
  const hipMemcpy3DParms copy = columnTo(output, 1);
  OK(hipGraphAddMemcpyNode(&column, graph, &fromSymbol, 1, &copy));
  launch(instantiate(graph));
  CHECK(output[0] == 7 && output[1] == input);
}

void changed() {
  setUp();
  int output = 0;
  hipGraphNode_t fill, copy;
  hipGraph_t graph = newGraph();
  hipMemsetParams params = fillOf(device, 8, 1);
  OK(hipGraphAddMemsetNode(&fill, graph, nullptr, 0, &params));
  OK(hipGraphAddMemcpyNode1D(&copy, graph, &fill, 1, &output, device, kInt, hipMemcpyDeviceToHost));
  hipGraph_t clone;
  OK(hipGraphClone(&clone, graph));
  params.value = 2;
  OK(hipGraphMemsetNodeSetParams(fill, &params));
  launch(instantiate(clone));
  CHECK(output == 1);

  hipGraphExec_t executable = instantiate(graph);
  OK(hipGraphExecMemcpyNodeSetParams1D(executable, copy, &output, device + 1, kInt, hipMemcpyDeviceToHost));
  launch(executable);
  CHECK(output == 2);

  hipGraphExecUpdateResult result;
  hipGraphNode_t refused;
  OK(hipGraphExecUpdate(executable, clone, &refused, &result));
  launch(executable);
  CHECK(output == 1);
}

#if HIP_VERSION_MAJOR >= 7
void newer() {
  setUp();
  int output[2] = {};
  hipGraphNode_t fill, copy;
  hipGraph_t graph = newGraph();
  hipGraphNodeParams any{};
  any.type = hipGraphNodeTypeMemset;
  any.memset = fillOf(device, 8, 3);
  OK(hipGraphAddNode(&fill, graph, nullptr, 0, &any));
  HIP_MEMCPY3D rows{};
  rows.srcMemoryType = hipMemoryTypeDevice;
  rows.srcDevice = device;
  rows.srcXInBytes = kInt;
  rows.srcPitch = 4 * kInt;
  rows.dstMemoryType = hipMemoryTypeHost;
  rows.dstHost = output;
  rows.dstPitch = rows.WidthInBytes = kInt;
  rows.Height = rows.srcHeight = rows.dstHeight = 2;
  rows.Depth = 1;
  hipCtx_t context;
  OK(hipDevicePrimaryCtxRetain(&context, 0));
  OK(hipDrvGraphAddMemcpyNode(&copy, graph, &fill, 1, &rows, context));
  hipGraphExec_t executable = instantiate(graph);
  any.memset.value = 4;
  OK(hipGraphExecNodeSetParams(executable, fill, &any));
  launch(executable);
  OK(hipGraphNodeSetEnabled(executable, fill, 0));
  launch(executable);
  CHECK(output[0] == 4 && output[1] == 4);
}
#endif

void array() {
  setUp();
  hipArray_t array;
  const hipChannelFormatDesc format = hipCreateChannelDesc<int>();
  OK(hipMallocArray(&array, &format, 2, 2));
  hipMemcpy3DParms copy{};
  copy.srcPtr = make_hipPitchedPtr(device, 2 * kInt, 2, 2);
  copy.dstArray = array;
  copy.extent = make_hipExtent(2, 2, 1);
  copy.kind = hipMemcpyDeviceToDevice;
  hipGraph_t graph = newGraph();
  hipGraphNode_t node;
  OK(hipGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy));
  launch(instantiate(graph));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2) fault = argv[2];
  return runCase(argc, argv,
                 {{"captured", captured},
                  {"in-place", inPlace},
                  {"host-function", hostFunction},
                  {"built", built},
                  {"changed", changed},
#if HIP_VERSION_MAJOR >= 7
                  {"newer", newer},
#endif
                  {"array", array}});
}
