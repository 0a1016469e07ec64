// Launches kernels that reach memory in every way. The comments give their numbers. It prints what `count`
// sums up.
#include <hip/hip_runtime.h>
// It needs the one above.
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_ext.h>

#include <unistd.h>

#include <new>

#include "../../check.h"
#include "kernels.h"

__device__ int total;
__device__ int history[16];
__constant__ int table[16];
__device__ int* lastEntry = history + 15;
static __device__ int calls;

struct Shape {
  __device__ virtual int area() const = 0;
};
struct Square : Shape {
  __device__ explicit Square(int side) : side(side) {}
  __device__ int area() const override { return side * side; }
  int side;
};

__global__ void scale(float* data, const float* weights, float factor) {
  data[threadIdx.x] = data[threadIdx.x] * factor + weights[2 * threadIdx.x];
}

__global__ void append(Node* last, Node* node) { last->next = node; }

__global__ void sumList(int* out, const Node* node) {
  int sum = 0;
  for (; node != nullptr; node = node->next) sum += node->value;
  *out = sum;
}

__global__ void count(int* out, int step) {
  total += table[step - 1];
  history[step - 1] = ++calls;
  *out = total * 100 + calls * 10 + *lastEntry;
}

__global__ void unpack(const Packed* packed) { packed->values[threadIdx.x] += packed->tag; }

__global__ void makeSquare(void* place, int side) { new (place) Square(side); }

__global__ void measure(int* out, const Shape* shape) { *out = shape->area(); }

__global__ void biased(int* from1000) { from1000[1000 + threadIdx.x] += 1; }

__global__ void reverse(int* pinned, const int* managed) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = managed[threadIdx.x];
  __syncthreads();
  pinned[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

__global__ void stamp(unsigned long long* out) { *out = clock64(); }

__global__ void waitFor(volatile int* flag) {
  flag[1] = 1;
  while (flag[0] == 0) continue;
}

__global__ void overrun(int* data) { data[threadIdx.x] = 7; }

__global__ void speak(float* data) { printf("%g\n", ++data[99]); }

__global__ void together(float* data) {
  data[blockIdx.x * 64 + threadIdx.x] += 1;
  cooperative_groups::this_grid().sync();
  data[128 + blockIdx.x * 64 + threadIdx.x] = data[127 - blockIdx.x * 64 - threadIdx.x];
}

template <class T>
T* onDevice(const T* values, size_t count = 1) {
  T* memory = nullptr;
  OK(hipMalloc(&memory, count * sizeof(T)));
  OK(hipMemcpy(memory, values, count * sizeof(T), hipMemcpyHostToDevice));
  return memory;
}

static int oddCases() {
  int* flag = nullptr;
  OK(hipHostMalloc(&flag, 8));
  flag[0] = flag[1] = 0;
  const int zeros[10] = {};
  stamp<<<1, 1>>>(reinterpret_cast<unsigned long long*>(onDevice(zeros, 2)));  // 0
  overrun<<<1, 11>>>(onDevice(zeros, 10));                                     // 1
  OK(hipDeviceSynchronize());
  waitFor<<<1, 1>>>(flag);  // 2
  (void)hipStreamQuery(nullptr);
  while (__atomic_load_n(&flag[1], __ATOMIC_ACQUIRE) == 0) continue;
  for (int spins = 0; spins < 50; spins++) usleep(1000);
  __atomic_store_n(&flag[0], 1, __ATOMIC_RELEASE);
  OK(hipDeviceSynchronize());
  return 0;
}

static int rareLaunches(const char* modulePath) {
  const float zeros[256] = {};
  float *data = onDevice(zeros, 256), factor = 2;
  void* arguments[] = {&data, &data, &factor};
  hipModule_t module = nullptr;
  hipFunction_t function = nullptr;
  OK(hipModuleLoad(&module, modulePath));
  OK(hipModuleGetFunction(&function, module, "mark"));
  // Later releases refuse a partial block of a kernel that is not compiled for one.
  const int threads = HIP_VERSION_MAJOR < 6 ? 100 : 128;
  OK(hipExtModuleLaunchKernel(function, threads, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr));  // 0
  speak<<<1, 1>>>(data);                                                                            // 1
  OK(hipLaunchCooperativeKernel(reinterpret_cast<void*>(together), 2, 64, arguments, 0, nullptr));  // 2
  // The GPU may have an address of its own for registered memory.
  float registered[64] = {}, *alias = nullptr;
  OK(hipHostRegister(registered, sizeof registered, hipHostRegisterMapped));
  OK(hipHostGetDevicePointer(reinterpret_cast<void**>(&alias), registered, 0));
  scale<<<1, 64>>>(alias, data, 2);  // 3
  OK(hipDeviceSynchronize());
  OK(hipHostUnregister(registered));
  return 0;
}

int main(int argc, char** argv) {
  if (argc > 1) return strcmp(argv[1], "odd") == 0 ? oddCases() : rareLaunches(argv[1]);
  const int change = getenv("CHANGE") != nullptr ? atoi(getenv("CHANGE")) : 0;
  int numbers[128];
  float floats[128];
  for (int i = 0; i < 128; i++) floats[i] = numbers[i] = i + 1;

  float* pool = nullptr;
  OK(hipMalloc(&pool, 64 << 20));
  float* weights = pool + (8 << 20);
  floats[1] += change == 1;  // which no thread reads
  OK(hipMemcpy(weights, floats, sizeof floats, hipMemcpyHostToDevice));
  OK(hipMemset(pool + 1024, 0, 256));
  scale<<<1, 64>>>(pool + 1024, weights, 2);  // 0

  Node nodes[3] = {{nullptr, 1}, {nullptr, 20}, {nullptr, change == 2 ? 400 : 300}};
  Node* second = onDevice(&nodes[1]);
  nodes[0].next = second;
  Node* first = onDevice(&nodes[0]);
  int* out = onDevice(numbers, 128);
  append<<<1, 1>>>(second, onDevice(&nodes[2]));  // 1
  sumList<<<1, 1>>>(out, first);                  // 2

  const int start = change == 3 ? 6 : 5;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(total), &start, sizeof start));
  OK(hipMemcpyToSymbol(HIP_SYMBOL(table), numbers, sizeof(int) * 16));
  OK(hipMemcpyToSymbol(HIP_SYMBOL(history), numbers, sizeof(int) * 16));
  count<<<1, 1>>>(out, 1);  // 3
  count<<<1, 1>>>(out, 2);  // 4
  int counted[3] = {};
  OK(hipMemcpy(counted, out, sizeof(int), hipMemcpyDeviceToHost));
  OK(hipMemcpyFromSymbol(counted + 1, HIP_SYMBOL(history), 2 * sizeof(int)));
  printf("%d %d %d\n", counted[0], counted[1], counted[2]);

  // A comparison of two runs takes only aligned words for addresses.
  const Packed packed{3, out};
  auto* place = reinterpret_cast<char*>(onDevice(numbers, 4)) + (getenv("UNALIGNED") != nullptr ? 0 : 7);
  OK(hipMemcpy(place, &packed, 1, hipMemcpyHostToDevice));
  OK(hipMemcpy(place + 1, &out, sizeof out, hipMemcpyHostToDevice));
  unpack<<<1, 8>>>(reinterpret_cast<Packed*>(place));  // 5
  void* square = onDevice(numbers, 16);
  makeSquare<<<1, 1>>>(square, 9);                        // 6
  measure<<<1, 1>>>(out, static_cast<Shape*>(square));    // 7
  biased<<<1, 4>>>(reinterpret_cast<int*>(pool) - 1000);  // 8

  int *pinned = nullptr, *managed = nullptr;
  OK(hipHostMalloc(&pinned, sizeof numbers));
  OK(hipMallocManaged(&managed, sizeof numbers));
  memcpy(managed, numbers, sizeof numbers);
  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t instance = nullptr;
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  // HIP 5.7 takes the hidden size of dynamic LDS, which later compilers add, for a third argument.
  void* arguments[] = {&pinned, &managed, numbers};
  OK(hipLaunchKernel(reinterpret_cast<void*>(reverse), 1, 128, arguments, sizeof numbers, stream));  // 9
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
  OK(hipGraphLaunch(instance, stream));
  OK(hipDeviceSynchronize());
}
