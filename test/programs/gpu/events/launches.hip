#include <thread>

#include "support.h"

// One number that shows its argument, its grid and its block.
__global__ void mark(int* out, int value) { *out = value * 100 + gridDim.x * 10 + blockDim.x; }

__global__ void add(float* values, float amount) { values[threadIdx.x] += amount; }

__global__ void divide(const float* in, float* out, float by) { out[threadIdx.x] = in[threadIdx.x] / by; }

// Long enough that a read which does not wait for it sees the old values.
__global__ void slowly(float* values, int rounds) {
  for (volatile int round = 0; round < rounds; round = round + 1) continue;
  values[threadIdx.x] += 1;
}

struct View {
  int count;
  const float* data;
  size_t notAPointer;
};

namespace ns {
template <class T, int N>
__global__ void typed(const T* in, double* out, bool flag, signed char tiny, unsigned short small, long large,
                      double real, View view, float4* vectors, _Float16* halves, void* nothing) {
  const double seen[] = {in[0], 1.0 * flag, 1.0 * tiny, 1.0 * small, 1.0 * large, real, 1.0 * view.count};
  for (int i = 0; i < 7; i++) out[i] = seen[i];
}
}  // namespace ns

__device__ float variable[4];

namespace {

const auto* const kMark = reinterpret_cast<const void*>(mark);

hipFunction_t functionIn(const char* path, const char* name, hipModule_t* loaded = nullptr) {
  hipModule_t module = nullptr;
  hipFunction_t function = nullptr;
  OK(hipModuleLoad(&module, path));
  OK(hipModuleGetFunction(&function, module, name));
  if (loaded != nullptr) *loaded = module;
  return function;
}

void everyFunction() {
  int* const first = upload(std::vector<int>(32));
  struct {
    int* out;
    int value;
  } packed{first, 1};
  void* params[] = {&packed.out, &packed.value};
  size_t size = sizeof packed;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   HIP_LAUNCH_PARAM_END};
  hipStream_t stream = newStream();
  hipFunction_t function = functionIn(arguments[0], "_Z4markPii");
  const auto launched = [&](hipError_t result) {
    OK(result);
    packed.out++;
  };
  // All six differ, so that parameters which have each other's role show.
  const dim3 grid(2, 4, 1);
  const dim3 block(3, 6, 7);
  launched(hipLaunchKernel(kMark, grid, block, params, 16, stream));
  launched(hipLaunchKernel_spt(kMark, grid, block, params, 16, nullptr));
  launched(hipExtLaunchKernel(kMark, grid, block, params, 16, stream, nullptr, nullptr, 0));
  launched(hipLaunchCooperativeKernel(kMark, grid, block, params, 16, stream));
  launched(hipLaunchCooperativeKernel_spt(kMark, grid, block, params, 16, nullptr));
  hipLaunchParams list{const_cast<void*>(kMark), grid, block, params, 16, stream};
  launched(hipLaunchCooperativeKernelMultiDevice(&list, 1, 0));
  launched(hipExtLaunchMultiKernelMultiDevice(&list, 1, 0));
  OK(hipConfigureCall(grid, block, 16, stream));
  OK(hipSetupArgument(&packed.out, 8, 0));
  OK(hipSetupArgument(&packed.value, 4, 8));
  launched(hipLaunchByPtr(kMark));
  launched(hipModuleLaunchKernel(function, 2, 4, 1, 3, 6, 7, 16, stream, params, nullptr));
  launched(hipModuleLaunchKernel(function, 2, 4, 1, 3, 6, 7, 16, stream, nullptr, extra));
  launched(hipExtModuleLaunchKernel(function, 6, 24, 7, 3, 6, 7, 16, stream, nullptr, extra));
  launched(hipHccModuleLaunchKernel(function, 6, 24, 7, 3, 6, 7, 16, stream, params, nullptr));
#if HIP_AT_LEAST(5, 7)
  launched(hipModuleLaunchCooperativeKernel(function, 2, 4, 1, 3, 6, 7, 16, stream, params));
  hipFunctionLaunchParams driverList{function, 2, 4, 1, 3, 6, 7, 16, stream, params};
  launched(hipModuleLaunchCooperativeKernelMultiDevice(&driverList, 1, 0));
#endif
#if HIP_AT_LEAST(7, 2)
  const hipLaunchConfig_t config{grid, block, 16, stream, nullptr, 0};
  launched(hipLaunchKernelExC(&config, kMark, params));
  const HIP_LAUNCH_CONFIG driverConfig{2, 4, 1, 3, 6, 7, 16, stream, nullptr, 0};
  launched(hipDrvLaunchKernelEx(&driverConfig, function, params, nullptr));
#endif
  print(first, packed.out - first);
  std::printf("the program still has %d and %u\n", packed.value, list.gridDim.x);
}

void types() {
  float* in = upload<float>({10, 11, 12, 13});
  double* out = upload(std::vector<double>(7));
  float4* global = nullptr;
  OK(hipGetSymbolAddress(reinterpret_cast<void**>(&global), HIP_SYMBOL(variable)));
  ns::typed<float, 3><<<1, 1>>>(in + 1, out, true, -5, 600, -7000000000, 0.25, {9, in + 2, 0x12345678000},
                                global, nullptr, &in);
  print(out, 7);
}

void sameName() {
  int* out = upload<int>({0, 0, 0});
  hipModule_t module = nullptr;
  hipFunction_t plain = functionIn(arguments[0], "twin", &module);
  hipFunction_t other = functionIn(arguments[1], "twin");
  long unused = 0;
  int value = 7;
  int* slot = out;
  void* plainParams[] = {&slot, &value};
  void* otherParams[] = {&unused, &value, &slot};
  const auto launch = [&](hipFunction_t function, void** params) {
    OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, params, nullptr));
    slot++;
  };
  launch(plain, plainParams);
  launch(other, otherParams);
  OK(hipDeviceSynchronize());
  OK(hipModuleUnload(module));
  launch(functionIn(arguments[1], "twin"), otherParams);
  print(out, 3);
}

void ordered() {
  float* values = upload<float>({1, 2, 3, 4});
  slowly<<<1, 4>>>(values, 100000);
  add<<<1, 4, 0, newStream(hipStreamDefault)>>>(values, 10);
  print(values, 4);
}

void memoryKinds() {
  constexpr size_t kLarge = 1'500'000;
  float* large = upload(std::vector<float>(kLarge, 1));
  float* pinned = nullptr;
  float* managed = nullptr;
  float* pooled = nullptr;
  hipStream_t stream = newStream();
  OK(hipHostMalloc(&pinned, 8));
  OK(hipMallocManaged(&managed, 8));
  OK(hipMallocAsync(reinterpret_cast<void**>(&pooled), 8, stream));
  for (float* each : {pinned, managed, pooled}) OK(hipMemcpy(each, large, 8, hipMemcpyDefault));
  for (float* each : {large, pinned, managed, pooled}) add<<<1, 2, 0, stream>>>(each, 2);
  float amount = 2;
  void* params[] = {&pooled, &amount};
  OK(hipLaunchCooperativeKernel(reinterpret_cast<const void*>(add), 1, 2, params, 0, stream));
}

// A launch on another stream comes in the middle of the capture.
void capture() {
  float* values = upload<float>({0, 0});
  int* aside = upload<int>({0});
  float* copy = nullptr;
  OK(hipHostMalloc(&copy, 8));
  hipStream_t stream = newStream();
  hipStream_t other = newStream();
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  add<<<1, 2, 0, stream>>>(values, 1);
  mark<<<1, 1, 0, other>>>(aside, 5);
  add<<<1, 2, 0, stream>>>(values, 1);
  OK(hipMemcpyAsync(copy, values, 8, hipMemcpyDefault, stream));
  add<<<1, 2, 0, stream>>>(values, 10);
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  OK(hipGraphLaunch(executable, stream));
  OK(hipGraphLaunch(executable, stream));
  print(values, 2);
}

// The second is instantiated after the first has been launched.
void twoGraphs() {
  float* values = upload<float>({0});
  hipStream_t stream = newStream();
  const auto graphThatAdds = [&](float amount) {
    hipGraph_t graph = nullptr;
    hipGraphExec_t executable = nullptr;
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    add<<<1, 1, 0, stream>>>(values, amount);
    OK(hipStreamEndCapture(stream, &graph));
    OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    return executable;
  };
  hipGraphExec_t first = graphThatAdds(1);
  for (int round = 0; round < 3; round++) OK(hipGraphLaunch(first, stream));
  hipGraphExec_t second = graphThatAdds(10);
  OK(hipGraphLaunch(second, stream));
#if HIP_AT_LEAST(5, 7)
  OK(hipStreamSynchronize(stream));
  OK(hipGraphLaunch_spt(second, nullptr));
#endif
  print(values, 1);
}

// Its nodes are added in the opposite order to that in which they run.
void editedGraph() {
  float* values = upload<float>({0});
  float amount = 0;
  void* params[] = {&values, &amount};
  const hipKernelNodeParams kernel{1, nullptr, reinterpret_cast<void*>(add), 1, params, 0};
  const auto addNode = [&](hipGraph_t graph, float nodeAmount) {
    hipGraphNode_t node = nullptr;
    amount = nodeAmount;
    OK(hipGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
    return node;
  };
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  hipStream_t stream = newStream();
  const auto launch = [&] {
    OK(hipGraphLaunch(executable, stream));
    print(values, 1);
  };
  OK(hipGraphCreate(&graph, 0));
  hipGraphNode_t second = addNode(graph, 2);
  hipGraphNode_t first = addNode(graph, 1);
  OK(hipGraphAddDependencies(graph, &first, &second, 1));
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  amount = 50;
  OK(hipGraphKernelNodeSetParams(first, &kernel));
  launch();
  amount = 20;
  OK(hipGraphExecKernelNodeSetParams(executable, second, &kernel));
  launch();
  hipGraphNode_t failed = nullptr;
  hipGraphExecUpdateResult result{};
  OK(hipGraphExecUpdate(executable, graph, &failed, &result));
  launch();
#if HIP_AT_LEAST(5, 7)
  OK(hipGraphNodeSetEnabled(executable, first, 0));
  launch();
#endif
  hipGraph_t outer = nullptr;
  hipGraphNode_t child = nullptr;
  OK(hipGraphCreate(&outer, 0));
  hipGraphNode_t leading = addNode(outer, 300);
  OK(hipGraphAddChildGraphNode(&child, outer, &leading, 1, graph));
  OK(hipGraphInstantiate(&executable, outer, nullptr, nullptr, 0));
  launch();
}

// Six streams share the four queues of each of two devices.
void threads() {
  std::vector<std::thread> workers;
  for (int worker = 0; worker < 12; worker++) {
    workers.emplace_back([worker] {
      OK(hipSetDevice(worker % 2));
      float* values = upload<float>({100.0F * worker});
      hipStream_t stream = newStream();
      for (int round = 0; round < 5; round++) add<<<1, 1, 0, stream>>>(values, 1);
      OK(hipStreamSynchronize(stream));
    });
  }
  for (std::thread& worker : workers) worker.join();
}

// Looking up the pointer to the stack fails inside HIP.
void lastError() {
  int* out = upload<int>({0});
  ns::typed<float, 3><<<1, 1>>>(upload<float>({0}), upload(std::vector<double>(7)), true, 0, 0, 0, 0, {},
                                nullptr, nullptr, &out);
  std::printf("%s\n", hipGetErrorName(hipGetLastError()));
  mark<<<1, 5000>>>(out, 1);
  std::printf("%s\n", hipGetErrorName(hipGetLastError()));
  mark<<<1, 1>>>(out, 2);
  std::printf("%s\n", hipGetErrorName(hipGetLastError()));
  print(out, 1);
}

#if HIP_AT_LEAST(7, 2)
// Each kind of handle goes to each function that takes a host stub, and the program says where HIP took it.
void handles() {
  hipLibrary_t libraries[2];
  hipJitOption* const noOptions = nullptr;
  for (int i = 0; i < 2; i++)
    OK(hipLibraryLoadFromFile(&libraries[i], arguments[i], noOptions, {}, 0, {}, {}, 0));
  hipKernel_t twin = nullptr;
  hipKernel_t listed[4] = {};
  hipFunction_t ofSymbol = nullptr;
  OK(hipLibraryGetKernel(&twin, libraries[0], "twin"));
  OK(hipLibraryEnumerateKernels(listed, 4, libraries[1]));
  OK(hipGetFuncBySymbol(&ofSymbol, kMark));
  const char* first = nullptr;
  OK(hipKernelGetName(&first, listed[0]));
  void* otherTwin = listed[std::string(first) == "twin" ? 0 : 1];
  void* ofModule = functionIn(arguments[0], "twin");
  OK(hipDeviceSynchronize());

  int* out = upload<int>({0});
  int value = 0;
  long unused = 0;
  void* usual[] = {&out, &value};
  void* other[] = {&unused, &value, &out};
  hipStream_t stream = newStream();
  for (void* handle : {static_cast<void*>(twin), otherTwin, static_cast<void*>(ofSymbol), ofModule}) {
    void** params = handle == otherTwin ? other : usual;
    const size_t count = handle == otherTwin ? 3 : 2;
    const auto report = [&](hipError_t result) {
      if (result == hipSuccess) std::printf("%d of %zu\n", value, count);
      value++;
    };
    OK(hipLaunchKernel(handle, 1, 1, params, 0, stream));
    report(hipSuccess);
    report(hipExtLaunchKernel(handle, 1, 1, params, 0, stream, nullptr, nullptr, 0));
    report(hipLaunchCooperativeKernel(handle, 1, 1, params, 0, stream));
    const hipLaunchConfig_t config{1, 1, 0, stream, nullptr, 0};
    report(hipLaunchKernelExC(&config, handle, params));
    hipLaunchParams list{handle, 1, 1, params, 0, stream};
    report(hipExtLaunchMultiKernelMultiDevice(&list, 1, 0));
    report(hipModuleLaunchKernel(static_cast<hipFunction_t>(handle), 1, 1, 1, 1, 1, 1, 0, stream, params,
                                 nullptr));
    hipGraph_t graph = nullptr;
    hipGraphNode_t node = nullptr;
    hipGraphExec_t executable = nullptr;
    const hipKernelNodeParams described{1, nullptr, handle, 1, params, 0};
    OK(hipGraphCreate(&graph, 0));
    OK(hipGraphAddKernelNode(&node, graph, nullptr, 0, &described));
    OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    report(hipGraphLaunch(executable, stream));
  }
}
#endif

void notANumber() {
  float* values = upload<float>({1, 2, 0, 4});
  float* out = upload(std::vector<float>(4));
  divide<<<1, 4>>>(values, out, 2);
  divide<<<1, 4>>>(values, out, 0);
  add<<<1, 4>>>(out, 1);
}

// Without a tool that stops them, these launches use freed memory and an argument that is not there.
void badArguments() {
  float* good = upload<float>({1, 2});
  float* freed = upload<float>({1, 2});
  float* pooled = nullptr;
  hipStream_t stream = newStream();
  OK(hipMallocAsync(reinterpret_cast<void**>(&pooled), 8, stream));
  hipFunction_t function = functionIn(arguments[0], "_Z4markPii");
  const auto report = [] { std::printf("%s\n", hipGetErrorName(hipGetLastError())); };
  divide<<<1, 1, 0, stream>>>(pooled, freed, 1);
  report();
  OK(hipFreeAsync(pooled, stream));
  add<<<1, 1, 0, stream>>>(pooled, 1);
  report();
  OK(hipFree(freed));
  divide<<<1, 1, 0, stream>>>(good, freed + 1, 1);
  report();
  size_t size = sizeof good;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &good, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   HIP_LAUNCH_PARAM_END};
  (void)hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, extra);
  report();
}

}  // namespace

int main(int, char** argv) {
  return runCase(argv, {{"every-function", everyFunction},
                        {"types", types},
                        {"same-name", sameName},
                        {"ordered", ordered},
                        {"memory-kinds", memoryKinds},
                        {"capture", capture},
                        {"two-graphs", twoGraphs},
                        {"edited-graph", editedGraph},
                        {"threads", threads},
                        {"last-error", lastError},
#if HIP_AT_LEAST(7, 2)
                        {"handles", handles},
#endif
                        {"nan", notANumber},
                        {"bad-arguments", badArguments}});
}
