// Kernels for the tests of instrumentation. Each argument is a case, which prints a checksum of its results.
// Tests find lines by the words in capitals at their ends.
#include <dlfcn.h>
#include <hip/hip_runtime.h>
// After hip_runtime.h, which it needs.
#include <hip/hip_cooperative_groups.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "../../check.h"

constexpr int kCount = 1000;
constexpr int kWords = 4096;

__device__ int bias[4] = {1, 2, 3, 4};

__device__ __attribute__((noinline)) int collatz(int n, int* steps) {
  int count = 0;
  for (; n > 1; count++) n = n & 1 ? 3 * n + 1 : n / 2;
  *steps = count;
  return count + bias[count & 3];
}

__global__ void mixed(int* data) {
  __shared__ int tile[128];
  const int i = blockIdx.x * 128 + threadIdx.x;
  tile[threadIdx.x] = i < kCount ? data[i] : 0;
  __syncthreads();
  int value = tile[127 - threadIdx.x];
  if (i < kCount && i % 3 == 0) value += collatz(value, data + 2048 + i);
  if (i < kCount) data[1024 + i] = value;
}

__device__ __attribute__((noinline)) int twice(int x) { return 2 * x + bias[0]; }
__device__ __attribute__((noinline)) int square(int x) { return x * x; }
__device__ int (*table[2])(int) = {twice, square};

__global__ void indirect(int* data) {
  const int i = blockIdx.x * 128 + threadIdx.x;
  if (i < kCount) data[i] = table[i & 1](data[i]);
}

// On CDNA the compiler indexes the vector registers for this.
__global__ void indexed(int* data) {
  using Sixteen = int __attribute__((ext_vector_type(16)));
  Sixteen values = reinterpret_cast<Sixteen*>(data)[threadIdx.x];
  values[data[2048] & 15] = 7;
  data[3072 + threadIdx.x] = values[values[0] & 15];
}

using Descriptor = unsigned __attribute__((ext_vector_type(4)));
__device__ int loadFromBuffer(Descriptor, int offset, int scalarOffset,
                              int flags) __asm("llvm.amdgcn.raw.buffer.load.i32");

__global__ void spaces(int* data, const int* __restrict__ uniform) {
  __shared__ int tile[160];
  int own[8];
  const int t = threadIdx.x;
  int sum = uniform[5];    // SCALAR
  sum += data[2 * t + 1];  // GLOBAL
  tile[t + 3] = sum;       // LDS
  own[t & 7] = sum;        // SCRATCH
  __syncthreads();
  sum += tile[t] * tile[t + 70];  // PAIR
  volatile int* const anywhere = t % 3 == 0 ? &tile[t] : t % 3 == 1 ? &own[t & 7] : &data[t];
  sum += *anywhere;  // FLAT
#ifdef __GFX11__
  constexpr unsigned kFlags = 0x31004000;
#else
  constexpr unsigned kFlags = 0x20000;
#endif
  const auto address = reinterpret_cast<uint64_t>(data);
  const Descriptor buffer = {static_cast<unsigned>(address), static_cast<unsigned>(address >> 32), 4 * 42,
                             kFlags};
  sum += loadFromBuffer(buffer, 4 * t, 8, 0);  // BUFFER
  atomicAdd(data + 1024 + t, sum == 0);        // ATOMIC
}

// It asks for no id but the thread's x.
__global__ void fill(int* data, int value) {
  if (threadIdx.x >= 5) return;
  data[threadIdx.x] = value;  // FILL
}

__global__ void profiled(float* data, float factor) {
  __shared__ float tile[2048];
  const unsigned t = threadIdx.x;
  const float near = data[t];  // COALESCED
  // RDNA's compiler would give two loads in a row one line.
  __syncthreads();
  const float far = data[32 * t];                    // STRIDED
  tile[32 * t] = __builtin_fmaf(near, factor, far);  // CONFLICTING
  __syncthreads();
  if (t < 10) data[3072 + t] = tile[t];                         // TEN
  if (factor == 0) atomicAdd(reinterpret_cast<int*>(data), 1);  // NEVER
}

__global__ void unused(int* data) {
  data[threadIdx.x] = 1;  // UNUSED
}

__global__ void __launch_bounds__(256) rotate(int* data) {
  const auto grid = cooperative_groups::this_grid();
  const unsigned i = (blockIdx.x * 256 + threadIdx.x) % kWords;
  const int value = data[(i + 256) % kWords];
  // With these, as many blocks as HIP allows leave no room for a probe's registers.
  asm volatile("" ::: "v127");
  grid.sync();
  data[i] = value;
}

namespace {

template <class Launch>
void withData(const char* name, Launch launch) {
  std::vector<int> host(kWords);
  for (int i = 0; i < kWords; i++) host[i] = i * 7 % 251;
  int* data = nullptr;
  OK(hipMalloc(&data, 4 * kWords));
  OK(hipMemcpy(data, host.data(), 4 * kWords, hipMemcpyHostToDevice));
  launch(data);
  OK(hipDeviceSynchronize());
  OK(hipMemcpy(host.data(), data, 4 * kWords, hipMemcpyDeviceToHost));
  unsigned sum = 0;
  for (const int value : host) sum = sum * 31 + value;
  printf("%s %08x\n", name, sum);
  OK(hipFree(data));
}

void launchMixed(int* data) { mixed<<<8, 128>>>(data); }

void launchGraph(int* data) {
  hipStream_t stream;
  hipGraph_t graph;
  hipGraphExec_t executable;
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int value = 0; value < 2; value++) fill<<<1, 64, 0, stream>>>(data + 8 * value, value);
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int round = 0; round < 2; round++) OK(hipGraphLaunch(executable, stream));
}

void launchTogether(int* data, bool isFull) {
  int units = 0, blocksOfUnit = 0;
  OK(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocksOfUnit, rotate, 256, 0));
  void* arguments[] = {&data};
  OK(hipLaunchCooperativeKernel(reinterpret_cast<void*>(rotate), isFull ? units * blocksOfUnit : 4, 256,
                                arguments, 0, nullptr));
}

void launchFromThreads(int* data) {
  std::vector<std::thread> threads;
  for (int index = 0; index < 4; index++)
    threads.emplace_back([=] { fill<<<1, 64>>>(data + 8 * index, index); });
  for (std::thread& thread : threads) thread.join();
}

void launchFunction(hipModule_t module, const char* name, int* data) {
  hipFunction_t function;
  size_t size = sizeof data;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &data, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   HIP_LAUNCH_PARAM_END};
  OK(hipModuleGetFunction(&function, module, name));
  OK(hipModuleLaunchKernel(function, 2, 1, 1, 100, 1, 1, 0, nullptr, nullptr, extra));
}

// Later releases have hiprtc in a library of its own.
template <class... Arguments>
int rtc(const char* function, Arguments... arguments) {
  static void* library = dlsym(RTLD_DEFAULT, function) ? RTLD_DEFAULT : dlopen("libhiprtc.so", RTLD_NOW);
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, function))(arguments...);
}

void launchCompiled(int* data) {
  const char* source = "extern \"C\" __global__ void compiled(int* data) { data[threadIdx.x] = 5; }";
  void* program = nullptr;
  size_t size = 0;
  OK(rtc("hiprtcCreateProgram", &program, source, "source.hip", 0, nullptr, nullptr));
  OK(rtc("hiprtcCompileProgram", program, 0, nullptr));
  OK(rtc("hiprtcGetCodeSize", program, &size));
  std::vector<char> code(size);
  OK(rtc("hiprtcGetCode", program, code.data()));
  hipModule_t module;
  OK(hipModuleLoadData(&module, code.data()));
  launchFunction(module, "compiled", data);
  OK(hipDeviceSynchronize());
  OK(hipModuleUnload(module));
}

void launchCase(const std::string& name, int* data) {
  const int newBias[4] = {10, 20, 30, 40};
  if (name == "variable") OK(hipMemcpyToSymbol(HIP_SYMBOL(bias), newBias, sizeof newBias));
  if (name == "mixed" || name == "variable") return launchMixed(data);
  if (name == "indirect") return indirect<<<8, 128>>>(data);
  if (name == "indexed") return indexed<<<1, 64>>>(data);
  if (name == "spaces") return spaces<<<1, 64>>>(data, data + 2048);
  if (name == "fill") return fill<<<1, 64>>>(data, 9);
  if (name == "grid") return fill<<<dim3(2, 3, 2), dim3(10, 3, 3)>>>(data, 9);
  if (name == "many") return fill<<<2000, 5>>>(data, 9);
  if (name == "wild") return fill<<<1, 64>>>(data - (size_t{1} << 38), 9);
  if (name == "profiled") return profiled<<<1, 64>>>(reinterpret_cast<float*>(data), 2);
  if (name == "graph") return launchGraph(data);
  if (name == "cooperative" || name == "full") return launchTogether(data, name == "full");
  if (name == "threads") return launchFromThreads(data);
  if (name == "hiprtc") return launchCompiled(data);
  static hipModule_t module = nullptr;
  if (module == nullptr) OK(hipModuleLoad(&module, getenv("KERNELS")));
  launchFunction(module, name.c_str(), data);
}

}  // namespace

int main(int argc, char** argv) {
  for (int index = 1; index < argc; index++) {
    const std::string name = argv[index];
    if (name == "next-gpu") {
      OK(hipSetDevice(1));
    } else if (name == "vanish") {
      _exit(0);
    } else {
      withData(name.c_str(), [&](int* data) { launchCase(name, data); });
    }
  }
}
