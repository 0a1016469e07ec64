// A library with kernels in it, as PyTorch has.
#include <hip/hip_runtime.h>

#include <thread>

#include "cases.h"

__global__ void answer(int* out) { *out = 42; }

__global__ void meet(int* arrived, int self) {
  __hip_atomic_store(arrived + self, 1, __ATOMIC_SEQ_CST, __HIP_MEMORY_SCOPE_SYSTEM);
  while (__hip_atomic_load(arrived + 1 - self, __ATOMIC_SEQ_CST, __HIP_MEMORY_SCOPE_SYSTEM) == 0) {
    __builtin_amdgcn_s_sleep(64);
  }
}

extern "C" int runKernel() {
  int* onDevice = nullptr;
  int result = 0;
  if (hipMalloc(&onDevice, sizeof result) != hipSuccess) return -1;
  hipStream_t stream = nullptr;
  CHECK(hipStreamCreate(&stream) == hipSuccess);
  answer<<<1, 1, 0, stream>>>(onDevice);
  CHECK(hipMemcpy(&result, onDevice, sizeof result, hipMemcpyDeviceToHost) == hipSuccess);
  return result;
}

// Neither thread's kernel ends before the other's has begun.
extern "C" void runKernelsThatMeet(int rounds) {
  int* arrived = nullptr;
  CHECK(hipHostMalloc(&arrived, 2 * rounds * sizeof(int), hipHostMallocCoherent) == hipSuccess);
  memset(arrived, 0, 2 * rounds * sizeof(int));
  hipStream_t streams[2];
  for (hipStream_t& stream : streams) {
    CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking) == hipSuccess);
  }
  const auto run = [&](int self) {
    for (int round = 0; round < rounds; round++) {
      meet<<<1, 1, 0, streams[self]>>>(arrived + 2 * round, self);
      CHECK(hipStreamSynchronize(streams[self]) == hipSuccess);
    }
  };
  std::thread other(run, 1);
  run(0);
  other.join();
}

namespace {

struct LastWords {
  ~LastWords() {
    if (memory != nullptr) CHECK(hipFree(memory) == hipSuccess);
  }
  void* memory = nullptr;
};

}  // namespace

// As a library does that frees its workspace in a destructor.
extern "C" void keepMemoryToTheEnd() {
  void* memory = nullptr;
  CHECK(hipMalloc(&memory, 8) == hipSuccess);
  static LastWords lastWords;
  lastWords.memory = memory;
}
