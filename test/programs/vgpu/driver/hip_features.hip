// What HIP programs ask of the driver.
#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <numeric>
#include <thread>
#include <vector>

// Needs hip_runtime.h before it.
#include <hip/hip_cooperative_groups.h>

#include "cases.h"

__global__ void addToEach(int* values, int amount) {
  values[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

__global__ void awaitFlag(int* flag) {
  while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) __builtin_amdgcn_s_sleep(1);
}

__global__ void setFlag(int* flag) { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); }

__global__ void readNextGroup(int* written, int* seen) {
  written[blockIdx.x] = 100 + blockIdx.x;
  cooperative_groups::this_grid().sync();
  seen[blockIdx.x] = written[(blockIdx.x + 1) % gridDim.x];
}

__global__ void greet() { printf("thread %d\n", static_cast<int>(threadIdx.x)); }

__global__ void sumOnHeap(int* sums) {
  auto* numbers = static_cast<volatile int*>(malloc(10 * sizeof(int)));
  for (int i = 0; i < 10; i++) numbers[i] = i * threadIdx.x;
  for (int i = 0; i < 10; i++) sums[threadIdx.x] += numbers[i];
  free(const_cast<int*>(numbers));
}

namespace {

constexpr size_t kMegabyte = 1 << 20;
constexpr int kCount = 256;
constexpr size_t kBytes = kCount * sizeof(int);

std::vector<int> sequence(size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

int* upload(const std::vector<int>& values) {
  int* device;
  OK(hipMalloc(&device, values.size() * sizeof(int)));
  OK(hipMemcpy(device, values.data(), values.size() * sizeof(int), hipMemcpyHostToDevice));
  return device;
}

std::vector<int> download(const int* device, size_t count = kCount) {
  std::vector<int> values(count);
  OK(hipMemcpy(values.data(), device, count * sizeof(int), hipMemcpyDeviceToHost));
  return values;
}

int* pinned(size_t count) {
  int* host;
  OK(hipHostMalloc(&host, count * sizeof(int)));
  std::fill_n(host, count, 0);
  return host;
}

hipStream_t newStream() {
  hipStream_t stream;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

void launch() {
  int* values = upload(sequence(kCount));
  addToEach<<<4, kCount / 4>>>(values, 7);
  CHECK(download(values) == sequence(kCount, 7));
  OK(hipMemset(values, 1, kBytes));
  CHECK(download(values) == std::vector<int>(kCount, 0x01010101));
  OK(hipFree(values));
}

void listDevices() {
  int count = 0;
  hipError_t status = hipGetDeviceCount(&count);
  if (status != hipSuccess) puts(hipGetErrorName(status));
  for (int device = 0; device < count; device++) {
    hipDeviceProp_t properties;
    OK(hipGetDeviceProperties(&properties, device));
    const int withoutFeatures = strcspn(properties.gcnArchName, ":");
    printf("%.*s on bus %d\n", withoutFeatures, properties.gcnArchName, properties.pciBusID);
    OK(hipSetDevice(device));
    launch();
  }
}

void peerCopy() {
  const size_t count = kMegabyte / sizeof(int);
  int* first = upload(sequence(count));
  OK(hipSetDevice(1));
  int* second = upload(std::vector<int>(count));
  OK(hipMemcpyPeer(second, 1, first, 0, kMegabyte));
  OK(hipDeviceSynchronize());
  CHECK(download(second, count) == sequence(count));

  int reachable = 0;
  OK(hipDeviceCanAccessPeer(&reachable, 1, 0));
  CHECK(reachable);
  OK(hipDeviceEnablePeerAccess(0, 0));
  addToEach<<<1, kCount>>>(first, 3);
  OK(hipDeviceSynchronize());
  OK(hipSetDevice(0));
  CHECK(download(first) == sequence(kCount, 3));
}

void peerWithoutAccess() {
  int* first = upload(sequence(kCount));
  OK(hipSetDevice(1));
  addToEach<<<1, kCount>>>(first, 3);
  OK(hipDeviceSynchronize());
}

void largeCopies() {
  const size_t count = 9 * kMegabyte / sizeof(int) + 1;
  CHECK(download(upload(sequence(count)), count) == sequence(count));

  const size_t width = 1000, height = 300, hostPitch = 1024;
  int *source = pinned(hostPitch * height), *device;
  std::iota(source, source + hostPitch * height, 0);
  OK(hipMalloc(&device, width * height * sizeof(int)));
  OK(hipMemcpy2D(device, width * sizeof(int), source, hostPitch * sizeof(int), width * sizeof(int), height,
                 hipMemcpyHostToDevice));
  std::vector<int> packed = download(device, width * height);
  for (size_t i = 0; i < packed.size(); i++) CHECK(packed[i] == source[i / width * hostPitch + i % width]);
}

void concurrentStreams() {
  int* flag = pinned(1);
  hipStream_t waiting = newStream(), releasing = newStream();
  awaitFlag<<<1, 1, 0, waiting>>>(flag);
  setFlag<<<1, 1, 0, releasing>>>(flag);
  OK(hipDeviceSynchronize());
}

void manyThreads() {
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 6; thread++) {
    threads.emplace_back([] {
      hipStream_t stream = newStream();
      int* values = upload(sequence(64));
      for (int i = 0; i < 300; i++) addToEach<<<1, 64, 0, stream>>>(values, 1);
      OK(hipStreamSynchronize(stream));
      CHECK(download(values, 64) == sequence(64, 300));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

size_t freeMemory() {
  size_t free, total;
  OK(hipMemGetInfo(&free, &total));
  return free;
}

// With 512 MB of VRAM.
void outOfMemory() {
  void *first, *second;
  OK(hipMalloc(&first, 300 * kMegabyte));
  CHECK(freeMemory() <= 212 * kMegabyte);
  CHECK(hipMalloc(&second, 300 * kMegabyte) == hipErrorOutOfMemory);
  OK(hipFree(first));
  CHECK(freeMemory() >= 300 * kMegabyte);
  OK(hipMalloc(&second, 300 * kMegabyte));
}

void streamOrderedAllocation() {
  hipStream_t stream = newStream();
  for (int round = 0; round < 3; round++) {
    void* values;
    std::vector<int> host = sequence(kCount);
    OK(hipMallocAsync(&values, kBytes << round, stream));
    OK(hipMemcpyAsync(values, host.data(), kBytes, hipMemcpyHostToDevice, stream));
    addToEach<<<1, kCount, 0, stream>>>(static_cast<int*>(values), round);
    OK(hipMemcpyAsync(host.data(), values, kBytes, hipMemcpyDeviceToHost, stream));
    OK(hipFreeAsync(values, stream));
    OK(hipStreamSynchronize(stream));
    CHECK(host == sequence(kCount, round));
  }
}

// One piece of memory at two addresses.
void virtualMemory() {
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.location = {hipMemLocationTypeDevice, 0};
  const hipMemAccessDesc access{properties.location, hipMemAccessFlagsProtReadWrite};
  const size_t size = 64 * kMegabyte;
  launch();  // so that HIP has made its own allocations
  const size_t freeBefore = freeMemory();

  hipMemGenericAllocationHandle_t memory;
  OK(hipMemCreate(&memory, size, &properties, 0));
  CHECK(freeMemory() <= freeBefore - size);
  void* views[2];
  for (void*& view : views) {
    OK(hipMemAddressReserve(&view, size, 0, nullptr, 0));
    OK(hipMemMap(view, size, 0, memory, 0));
    OK(hipMemSetAccess(view, size, &access, 1));
  }
  OK(hipMemcpy(views[0], sequence(kCount).data(), kBytes, hipMemcpyHostToDevice));
  addToEach<<<1, kCount>>>(static_cast<int*>(views[1]), 5);
  CHECK(download(static_cast<int*>(views[0])) == sequence(kCount, 5));
  for (void* view : views) {
    OK(hipMemUnmap(view, size));
    OK(hipMemAddressFree(view, size));
  }
  OK(hipMemRelease(memory));
}

void cooperativeLaunch() {
  const int groups = 8;
  int *written = upload(std::vector<int>(groups)), *seen = upload(std::vector<int>(groups));
  void* arguments[] = {&written, &seen};
  OK(hipLaunchCooperativeKernel(readNextGroup, dim3(groups), dim3(128), arguments, 0, nullptr));
  OK(hipDeviceSynchronize());
  CHECK(download(seen, groups) == std::vector<int>({101, 102, 103, 104, 105, 106, 107, 100}));
}

void graph() {
  int *values = upload(sequence(kCount)), *result = pinned(kCount);
  hipStream_t stream = newStream();
  hipGraph_t captured;
  hipGraphExec_t executable;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  addToEach<<<1, kCount, 0, stream>>>(values, 1);
  addToEach<<<1, kCount, 0, stream>>>(values, 10);
  OK(hipMemcpyAsync(result, values, kBytes, hipMemcpyDeviceToHost, stream));
  OK(hipStreamEndCapture(stream, &captured));
  OK(hipGraphInstantiate(&executable, captured, nullptr, nullptr, 0));
  for (int i = 0; i < 3; i++) OK(hipGraphLaunch(executable, stream));
  OK(hipStreamSynchronize(stream));
  CHECK(std::vector<int>(result, result + kCount) == sequence(kCount, 33));
}

void managedMemory() {
  int* values;
  OK(hipMallocManaged(&values, kBytes));
  std::iota(values, values + kCount, 0);
  addToEach<<<1, kCount>>>(values, 2);
  OK(hipDeviceSynchronize());
  CHECK(std::vector<int>(values, values + kCount) == sequence(kCount, 2));
  OK(hipFree(values));
}

void registeredMemory() {
  std::vector<int> values = sequence(kCount);
  void* onDevice;
  OK(hipHostRegister(values.data(), kBytes, hipHostRegisterMapped));
  OK(hipHostGetDevicePointer(&onDevice, values.data(), 0));
  addToEach<<<1, kCount>>>(static_cast<int*>(onDevice), 4);
  OK(hipDeviceSynchronize());
  OK(hipHostUnregister(values.data()));
  CHECK(values == sequence(kCount, 4));
}

void runTimeCompilation() {
  const char* source = R"(extern "C" __global__ void shift(int* values) { values[threadIdx.x] += 9; })";
  int* values = upload(sequence(kCount));
  hiprtcProgram program;
  size_t size;
  OK(hiprtcCreateProgram(&program, source, "shift.hip", 0, nullptr, nullptr));
  OK(hiprtcCompileProgram(program, 0, nullptr));
  OK(hiprtcGetCodeSize(program, &size));
  std::vector<char> code(size);
  OK(hiprtcGetCode(program, code.data()));

  hipModule_t module;
  hipFunction_t kernel;
  void* arguments[] = {&values};
  OK(hipModuleLoadData(&module, code.data()));
  OK(hipModuleGetFunction(&kernel, module, "shift"));
  OK(hipModuleLaunchKernel(kernel, 1, 1, 1, kCount, 1, 1, 0, nullptr, arguments, nullptr));
  CHECK(download(values) == sequence(kCount, 9));
}

// The child uses a GPU of its own while the parent has a kernel running.
void forkAndExec() {
  int *values = upload(sequence(kCount)), *flag = pinned(1);
  awaitFlag<<<1, 1>>>(flag);
  pid_t child = fork();
  if (child == 0) _exit(execl("/proc/self/exe", "child", "launch", nullptr));
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  addToEach<<<1, kCount>>>(values, 1);
  CHECK(download(values) == sequence(kCount, 1));
}

void devicePrintf() {
  greet<<<1, 2>>>();
  OK(hipDeviceSynchronize());
}

void deviceMalloc() {
  int* sums = upload(std::vector<int>(4));
  sumOnHeap<<<1, 4>>>(sums);
  CHECK(download(sums, 4) == std::vector<int>({0, 45, 90, 135}));
}

void useAfterFree() {
  int* values;
  OK(hipMalloc(&values, 8 * kMegabyte));  // too large for ROCr to keep for later
  addToEach<<<1, 1>>>(values, 1);
  OK(hipFree(values));
  printf("%p\n", values);
  fflush(stdout);
  addToEach<<<1, 1>>>(values, 1);
  OK(hipDeviceSynchronize());
}

}  // namespace

int main(int argc, char** argv) {
  return runCase(argc, argv,
                 {{"launch", launch},
                  {"devices", listDevices},
                  {"peer-copy", peerCopy},
                  {"peer-without-access", peerWithoutAccess},
                  {"large-copies", largeCopies},
                  {"concurrent-streams", concurrentStreams},
                  {"many-threads", manyThreads},
                  {"out-of-memory", outOfMemory},
                  {"stream-ordered-allocation", streamOrderedAllocation},
                  {"virtual-memory", virtualMemory},
                  {"cooperative-launch", cooperativeLaunch},
                  {"graph", graph},
                  {"managed-memory", managedMemory},
                  {"registered-memory", registeredMemory},
                  {"hiprtc", runTimeCompilation},
                  {"fork-and-exec", forkAndExec},
                  {"printf", devicePrintf},
                  {"malloc", deviceMalloc},
                  {"use-after-free", useAfterFree}});
}
