// mistakes SEED wrong|right launches|graph
// Plants each kind of mistake that a kernel can make, or runs its corrected twin. A line that should be
// blamed ends with the kind of its finding. The program prints the size of its arrays, and by how much it
// overruns them.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "../../check.h"

constexpr int kThreads = 128;

// The ways in which a kernel can get a pointer.
struct Direct {
  using Argument = int*;
  static __device__ int* get(Argument pointer) { return pointer; }
  static Argument make(int* pointer) { return pointer; }
};

struct InStruct {
  struct Argument {
    char tag;
    int* pointer;
  };
  static __device__ int* get(const Argument& holder) { return holder.pointer; }
  static Argument make(int* pointer) { return {1, pointer}; }
};

struct InMemory {
  using Argument = int**;
  static __device__ int* get(Argument table) { return *table; }
  static Argument make(int* pointer);
};

__device__ int threadNumber() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class Way>
__global__ void writePastEnd(typename Way::Argument data, int count) {
  int* values = Way::get(data);
  if (threadNumber() < count) values[threadNumber()] = 1;  // out-of-bounds writePastEnd
}

template <class Way>
__global__ void readBeforeStart(typename Way::Argument data, int first, int* out) {
  int* values = Way::get(data);
  const int value = values[first + int(threadIdx.x)];  // out-of-bounds readBeforeStart
  out[threadIdx.x] = value;
}

template <class Way>
__global__ void readOneByteMore(typename Way::Argument data, int last, int* out) {
  const char* bytes = reinterpret_cast<char*>(Way::get(data));
  const int value = bytes[last - int(threadIdx.x)];  // out-of-bounds readOneByteMore
  out[threadIdx.x] = value;
}

template <class Way>
__global__ void writeFreed(typename Way::Argument data) {
  int* values = Way::get(data);
  values[threadIdx.x] = 2;  // use-after-free writeFreed
}

template <class Way>
__global__ void addMisaligned(typename Way::Argument data, int offset) {
  int* counter = reinterpret_cast<int*>(reinterpret_cast<char*>(Way::get(data)) + offset);
  atomicAdd(counter, 1);  // misaligned-atomic addMisaligned
}

template <class Way>
__global__ void readUnwritten(typename Way::Argument data, int* out) {
  int* values = Way::get(data);
  const int value = values[threadIdx.x];  // uninitialized readUnwritten
  out[threadIdx.x] = value;
}

__global__ void writePastLds(int shift, int* out) {
  extern __shared__ int dynamic[];
  dynamic[threadIdx.x] = 0;
  __syncthreads();
  dynamic[threadIdx.x + shift] = 3;  // lds-out-of-bounds writePastLds
  __syncthreads();
  out[threadIdx.x] = dynamic[kThreads - 1 - threadIdx.x];
}

__global__ void writePastScratch(int index, int* out) {
  volatile int own[8] = {};
  own[index] = 4;  // scratch-out-of-bounds writePastScratch
  out[threadIdx.x] = own[threadIdx.x % 8];
}

__global__ void readUnwrittenLds(int count, int* out) {
  __shared__ int shared[kThreads];
  if (int(threadIdx.x) < count) shared[threadIdx.x] = threadIdx.x;
  __syncthreads();
  const int value = shared[kThreads - 1 - threadIdx.x];  // uninitialized readUnwrittenLds
  out[threadIdx.x] = value;
}

// Either side of a race may be found first, so both are on one line.
__global__ void readWithoutBarrier(bool waits, int* out) {
  __shared__ int shared[kThreads];
  shared[threadIdx.x] = 0;
  __syncthreads();
  // clang-format off
  shared[threadIdx.x] = threadIdx.x; if (waits) __syncthreads(); out[threadIdx.x] = shared[kThreads - 1 - threadIdx.x];  // race readWithoutBarrier
  // clang-format on
}

// Waves write the same value to one place, or neighbouring bytes of the same words. Neither is a race.
__global__ void writeSameByte(int mask, int* out) {
  __shared__ char shared[kThreads];
  for (int index = threadIdx.x % 32; index < kThreads; index += 32) shared[index] = index;
  __syncthreads();
  shared[(threadIdx.x % 32 * 4 + threadIdx.x / 32) & mask] = threadIdx.x;  // race writeSameByte
  __syncthreads();
  out[threadIdx.x] = shared[threadIdx.x];
}

template <int Variant>
__global__ void skipBarrier(int count, int* out) {
  if (int(threadIdx.x) < count) __syncthreads();  // divergent-barrier skipBarrier
  out[threadIdx.x] = 6;
}

std::vector<void*> allocations;

template <class T>
T* allocate(size_t count, bool isWritten = true) {
  T* pointer = nullptr;
  OK(hipMalloc(&pointer, count * sizeof(T)));
  if (isWritten) OK(hipMemset(pointer, 0, count * sizeof(T)));
  allocations.push_back(pointer);
  return pointer;
}

int** InMemory::make(int* pointer) {
  int** table = allocate<int*>(1);
  OK(hipMemcpy(table, &pointer, sizeof pointer, hipMemcpyHostToDevice));
  return table;
}

struct Plan {
  int count, excess;  // the excess is 0 for the twins
  bool isGraph;
  hipStream_t stream;
  int* out;

  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), int threads, Arguments... arguments) const {
    hipGraph_t graph = nullptr;
    hipGraphExec_t ready = nullptr;
    OK(hipDeviceSynchronize());
    if (isGraph) OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    const size_t lds = (void*)kernel == (void*)writePastLds ? kThreads * sizeof(int) : 0;
    kernel<<<(threads + kThreads - 1) / kThreads, kThreads, lds, stream>>>(arguments...);
    if (isGraph) {
      OK(hipStreamEndCapture(stream, &graph));
      OK(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
      OK(hipGraphLaunch(ready, stream));
    }
    OK(hipStreamSynchronize(stream));
  }

  template <class Way>
  void inMemory() const {
    const int off = excess != 0 ? 1 : 0;
    const auto data = Way::make(allocate<int>(count));
    launch(writePastEnd<Way>, count + excess, data, count + excess);
    launch(readBeforeStart<Way>, kThreads, data, -excess, out);
    launch(readOneByteMore<Way>, kThreads, data, 4 * count - 1 + off, out);
    launch(addMisaligned<Way>, kThreads, data, 8 + off * (1 + excess % 3));

    int* partly = allocate<int>(kThreads, false);
    OK(hipMemset(partly, 0, 4 * (kThreads - excess)));
    launch(readUnwritten<Way>, kThreads, Way::make(partly), out);

    // Without a delay, HIP would give the same address again.
    int* stale = allocate<int>(kThreads);
    allocations.pop_back();
    OK(hipFree(stale));
    int* fresh = allocate<int>(kThreads);
    launch(writeFreed<Way>, kThreads, Way::make(off ? stale : fresh));
  }
};

int main(int argc, char** argv) {
  CHECK(argc == 4);
  std::mt19937 random(std::stoi(argv[1]));
  const bool isWrong = argv[2] == std::string("wrong");
  const int count = kThreads + random() % 2000, excess = 1 + random() % 30;
  Plan plan{count, isWrong ? excess : 0, argv[3] == std::string("graph"), nullptr, allocate<int>(kThreads)};
  OK(hipStreamCreate(&plan.stream));
  plan.inMemory<Direct>();
  plan.inMemory<InStruct>();
  plan.inMemory<InMemory>();
  plan.launch(writePastLds, kThreads, plan.excess, plan.out);
  plan.launch(writePastScratch, kThreads, isWrong ? 20000 + excess : 7, plan.out);
  plan.launch(readUnwrittenLds, kThreads, kThreads - plan.excess, plan.out);
  plan.launch(readWithoutBarrier, kThreads, !isWrong, plan.out);
  plan.launch(writeSameByte, kThreads, isWrong ? 125 : 127, plan.out);
  // Whole waves, and a part of one.
  plan.launch(skipBarrier<0>, kThreads, isWrong ? 64 : kThreads, plan.out);
  plan.launch(skipBarrier<1>, kThreads, kThreads - plan.excess, plan.out);
  for (void* each : allocations) OK(hipFree(each));
  std::printf("%d %d\n", count, excess);
}
