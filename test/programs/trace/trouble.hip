// Launches kernels with arguments of every kind, or one that faults or hangs behind one that ends.
#include <hip/hip_runtime.h>

#include <numeric>
#include <string>

#include "../check.h"

struct Span {
  int* start;
  long count;
};

struct Table {
  int entries[500];
};

__global__ void large(Table, int) {}
template <class Value>
__global__ void mixed(const Value*, Value, bool, short, unsigned long, double, _Float16, Span) {}
__global__ void fine(int* data) { *data = 0; }
__global__ void store(int* data, long index) { data[index] = 1; }
__global__ void spin(volatile int* flag) {
  while (*flag == 0) continue;
}
__global__ void trap() { __builtin_trap(); }

static void launchInEveryWay(int* data) {
  mixed<float><<<1, 1>>>(nullptr, 0.1F, true, -3, ~0UL, 2.5, 1.5, Span{data, 17});
  store<<<1, 100'000>>>(data, 1);
  CHECK(hipGetLastError() != hipSuccess);

  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  store<<<1, 1, 0, stream>>>(data, 2);
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  OK(hipDeviceSynchronize());
  OK(hipGraphLaunch(executable, stream));
}

int main(int count, char** words) {
  CHECK(count == 2);
  const std::string way = words[1];
  constexpr long kInts = 1 << 20;
  int *data = nullptr, *freed = nullptr;
  OK(hipMalloc(&data, kInts * sizeof(int)));
  if (way == "freed") OK(hipMalloc(&freed, kInts * sizeof(int)));
  printf("%p %p\n", static_cast<void*>(data), static_cast<void*>(freed));
  fflush(stdout);
  fine<<<1, 1>>>(data);
  OK(hipFree(freed));  // only now, or HIP would use its addresses for the first launch
  if (way == "arguments") launchInEveryWay(data);
  Table table{};
  std::iota(std::begin(table.entries), std::end(table.entries), 0);
  if (way == "large") large<<<1, 1>>>(table, 7);
  if (way == "overrun") store<<<1, 1>>>(data, kInts + 3);
  if (way == "freed") store<<<1, 1>>>(freed, 5);
  if (way == "trap") trap<<<1, 1>>>();
  if (way == "hang") spin<<<1, 1>>>(data), fine<<<2, 1>>>(data);
  OK(hipDeviceSynchronize());
}
