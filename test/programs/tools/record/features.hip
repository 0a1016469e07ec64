// The ways in which kernels are launched and given memory. Each case checks its own results.
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include "../../vgpu/driver/cases.h"

__global__ void add(int* values, int amount) { values[threadIdx.x] += amount; }

struct View {
  int count;
  int* data;
};

__global__ void addThroughView(View view) { view.data[view.count - 1] += 1; }

__global__ void addThroughTable(int** table, int* copy) { *copy = *table[0] + 1; }

__global__ void writeTypes(_Float16* half, double* real, float4* vector, float scale) {
  *half = 1.5F * scale;
  *real = 0.25 * scale;
  vector->z = scale;
}

__global__ void awaitFlag(int* flag, int* result) {
  while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) __builtin_amdgcn_s_sleep(1);
  *result = 7;
}

__global__ void setFlag(int* flag) { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); }

namespace {

bool isVariant = false;

template <class T = int>
T* zeros(size_t count) {
  T* memory;
  OK(hipMalloc(&memory, count * sizeof(T)));
  OK(hipMemset(memory, 0, count * sizeof(T)));
  OK(hipStreamSynchronize(nullptr));
  return memory;
}

int valueAt(const int* memory) {
  int value;
  OK(hipDeviceSynchronize());
  OK(hipMemcpy(&value, memory, sizeof value, hipMemcpyDefault));
  return value;
}

hipStream_t newStream() {
  hipStream_t stream;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

void launchFunctions() {
  int* counter = zeros(1);
  int one = 1;
  void* params[] = {&counter, &one};
  const auto* const kernel = reinterpret_cast<const void*>(add);
  hipStream_t stream = newStream();
  OK(hipLaunchKernel(kernel, 1, 1, params, 0, stream));
  OK(hipExtLaunchKernel(kernel, 1, 1, params, 0, stream, nullptr, nullptr, 0));
  OK(hipLaunchCooperativeKernel(kernel, 1, 1, params, 0, stream));

  hipModule_t module;
  hipFunction_t function;
  OK(hipModuleLoad(&module, getenv("MODULE")));
  OK(hipModuleGetFunction(&function, module, "untyped"));
  size_t size = sizeof counter;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &counter, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   HIP_LAUNCH_PARAM_END};
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, params, nullptr));
  OK(hipExtModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, extra));

  hipGraph_t graph;
  hipGraphExec_t executable;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  add<<<1, 1, 0, stream>>>(counter, 1);
  add<<<1, 1, 0, stream>>>(counter, 1);
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int round = 0; round < 2; round++) OK(hipGraphLaunch(executable, stream));
  CHECK(valueAt(counter) == 9);
}

void memoryKinds() {
  if (isVariant) zeros(1000);
  int* device = zeros(8);
  add<<<1, 1>>>(device + 6, 10);
  addThroughView<<<1, 1>>>({2, device + 2});

  int *pinned, *managed;
  OK(hipHostMalloc(&pinned, sizeof(int)));
  OK(hipMallocManaged(&managed, sizeof(int)));
  *pinned = 20;
  *managed = getenv("MANAGED") != nullptr ? atoi(getenv("MANAGED")) : 30;
  add<<<1, 1>>>(pinned, 1);
  add<<<1, 1>>>(managed, 1);

  int** table = zeros<int*>(1);
  int* const target = device + 6;
  OK(hipMemcpy(table, &target, sizeof target, hipMemcpyHostToDevice));
  addThroughTable<<<1, 1>>>(table, device);
  _Float16* half = zeros<_Float16>(1);
  double* real = zeros<double>(1);
  writeTypes<<<1, 1>>>(half, real, zeros<float4>(1), 2.0F);

  int rows[2][3] = {{1, 2, 3}, {4, 5, getenv("CORNER") != nullptr ? 9 : 6}};
  void* pitched;
  size_t pitch;
  OK(hipMallocPitch(&pitched, &pitch, sizeof rows[0], 2));
  OK(hipMemcpy2D(pitched, pitch, rows, sizeof rows[0], sizeof rows[0], 2, hipMemcpyHostToDevice));
  add<<<1, 1>>>(static_cast<int*>(pitched), 1);
  OK(hipMemcpy2D(device + 1, sizeof(int), pitched, pitch, sizeof(int), 2, hipMemcpyDeviceToDevice));
  add<<<1, 5000>>>(device, 1);
  CHECK(hipGetLastError() != hipSuccess);
  CHECK(valueAt(device) == 11 && valueAt(device + 2) == 4 && valueAt(device + 3) == 1 && *pinned == 21);
}

// Each stream works on its own part of one buffer: one stream after another, or in turns from the last.
void pipeline() {
  constexpr int kStreams = 3;
  constexpr int kStages = 4;
  int *device, *host;
  OK(hipMalloc(&device, kStreams * sizeof(int)));
  OK(hipHostMalloc(&host, kStreams * sizeof(int)));
  std::vector<hipStream_t> streams;
  for (int part = 0; part < kStreams; part++) {
    streams.push_back(newStream());
    host[part] = 100 * part;
  }
  for (int turn = 0; turn < kStreams * kStages; turn++) {
    const int part = isVariant ? kStreams - 1 - turn % kStreams : turn / kStages;
    const int stage = isVariant ? turn / kStreams : turn % kStages;
    hipStream_t stream = streams[part];
    if (stage == 0) OK(hipMemcpyAsync(device + part, host + part, sizeof(int), hipMemcpyDefault, stream));
    if (stage == 1 || stage == 2) add<<<1, 1, 0, stream>>>(device + part, stage);
    if (stage == 3) OK(hipMemcpyAsync(host + part, device + part, sizeof(int), hipMemcpyDefault, stream));
  }
  OK(hipDeviceSynchronize());
  for (int part = 0; part < kStreams; part++) CHECK(host[part] == 100 * part + 3);
}

void threadsAndDevices() {
  int deviceCount;
  OK(hipGetDeviceCount(&deviceCount));
  std::vector<std::thread> threads;
  for (int index = 0; index < 4; index++) {
    threads.emplace_back([worker = isVariant ? 3 - index : index, deviceCount] {
      OK(hipSetDevice(worker % deviceCount));
      int* value = zeros(1);
      const int start = 100 * worker;
      OK(hipMemcpy(value, &start, sizeof start, hipMemcpyHostToDevice));
      for (int round = 0; round < 5; round++) add<<<1, 1>>>(value, 1);
      CHECK(valueAt(value) == start + 5);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// A kernel waits for a later one on another stream, with more work behind it; then another waits for the
// host.
void waiting() {
  int* flag = zeros(1);
  int* result = zeros(1);
  int* hostFlag;
  OK(hipHostMalloc(&hostFlag, sizeof(int), hipHostMallocCoherent));
  *hostFlag = 0;
  hipStream_t first = newStream();
  hipStream_t second = newStream();
  for (hipStream_t stream : {first, second}) add<<<1, 1, 0, stream>>>(result, 0);
  OK(hipDeviceSynchronize());

  awaitFlag<<<1, 1, 0, first>>>(flag, result);
  add<<<1, 1, 0, first>>>(result, 1);
  setFlag<<<1, 1, 0, second>>>(flag);
  CHECK(valueAt(result) == 8);

  awaitFlag<<<1, 1, 0, first>>>(hostFlag, result);
  usleep(100'000);
  __atomic_store_n(hostFlag, 1, __ATOMIC_RELEASE);
  CHECK(valueAt(result) == 7);
}

void hang() {
  int* value = zeros(1);
  for (int left = isVariant ? 100 : 1; left > 0; left--) add<<<1, 1>>>(value, 5);
  puts("waiting");
  fflush(stdout);
  sleep(60);
}

}  // namespace

int main(int argc, char** argv) {
  isVariant = argc > 2;
  return runCase(argc, argv,
                 {{"launch-functions", launchFunctions},
                  {"memory-kinds", memoryKinds},
                  {"pipeline", pipeline},
                  {"threads-and-devices", threadsAndDevices},
                  {"waiting", waiting},
                  {"hang", hang}});
}
