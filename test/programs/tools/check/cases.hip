// Each argument is a case: a mistake on the host, a mistake in a pool, or correct code that might look wrong.
// Tests find lines by the words in capitals at their ends.
#include <hip/hip_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "../../check.h"

constexpr int kCount = 100;
constexpr size_t kBytes = kCount * sizeof(int);

__global__ void fill(int* data, int count) {
  if (int(threadIdx.x) < count) data[threadIdx.x] = 1;  // FILL
}

__global__ void add(int* sums, const int* terms, int count) {
  if (int(threadIdx.x) < count) sums[threadIdx.x] += terms[threadIdx.x];
}

__device__ int counter = 5;
__constant__ int weights[3] = {1, 2, 3};
#if HIP_VERSION_MAJOR < 7
__managed__ int total;
#else
__device__ int total;  // a managed one faults on the virtual GPU
#endif

__global__ void useVariables(int* out) {
  static const char digits[] = "0123456";
  out[threadIdx.x] = atomicAdd(&counter, 1) + weights[threadIdx.x % 3] + digits[threadIdx.x % 7];
  atomicAdd(&total, 1);
}

// The compiler reads three words with a load of four, and a byte with a load of a word.
__global__ void readWidely(const int* __restrict__ three, const char* __restrict__ one, int* out) {
  const int* words = static_cast<const int*>(__builtin_assume_aligned(three, 16));
  const char* byte = static_cast<const char*>(__builtin_assume_aligned(one, 4));
  out[threadIdx.x] = words[0] * words[1] + words[2] + *byte;
}

struct Padded {
  char tag;
  int value;
};

__global__ void writeFields(Padded* items) {
  items[threadIdx.x].tag = 1;
  items[threadIdx.x].value = 2;
}

__global__ void copyItems(Padded* to, const Padded* from) { to[threadIdx.x] = from[threadIdx.x]; }

// Threads that have returned need not reach a barrier, and atomic operations need none between them.
__global__ void returnEarly(int* out, int count) {
  __shared__ int sum;
  if (int(threadIdx.x) >= count) return;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, 1);
  __syncthreads();
  out[threadIdx.x] = sum;
}

// It runs for as long as the host lets it.
__global__ void writeLate(volatile int* flag, int* data) {
  while (*flag == 0) __builtin_amdgcn_s_sleep(1);
  data[threadIdx.x] = 1;
}

namespace {

template <class T = int>
T* allocate(size_t count = kCount) {
  T* pointer = nullptr;
  OK(hipMalloc(reinterpret_cast<void**>(&pointer), count * sizeof(T)));  // ALLOCATE
  return pointer;
}

std::vector<int> host(2 * kCount);

void copyTooMuch() {
  int* data = allocate();
  printf("%d", hipMemcpy(data, host.data(), kBytes + 1, hipMemcpyHostToDevice));      // COPY_TO
  printf("%d", hipMemcpy(host.data(), data + 1, kBytes, hipMemcpyDeviceToHost));      // COPY_FROM
  printf("%d", hipMemset(data, 0, kBytes + 40));                                      // MEMSET
  printf("%d", hipMemcpy2D(data, 44, host.data(), 8, 8, 10, hipMemcpyHostToDevice));  // ROWS
  OK(hipFree(data));
  printf("%d\n", hipMemset(data, 0, 4));  // STALE
}

void freeWrongly() {
  int* data = allocate();
  printf("%d", hipFree(data + 1));  // INSIDE
  OK(hipFree(data));                // FIRST_FREE
  int* next = allocate();
  printf("%d\n", hipFree(data));  // SECOND_FREE
  fill<<<1, kCount>>>(next, kCount);
  OK(hipFree(next));
}

void leak() {
  for (volatile int round = 0; round < 3; round++) allocate();
  void* pinned = nullptr;
  OK(hipHostMalloc(&pinned, 24, 0));
  OK(hipFree(allocate()));
}

void overrun() {
  int* data = allocate();
  for (volatile int round = 0; round < 2; round++) fill<<<1, 128>>>(data, kCount + 3);  // OVERRUN
  OK(hipFree(data));
}

void overrunEachKind() {
  int *pinned = nullptr, *managed = nullptr;
  OK(hipHostMalloc(&pinned, kBytes));
  OK(hipMallocManaged(&managed, kBytes));
  add<<<1, 128>>>(pinned, managed, kCount + 1);
  OK(hipHostFree(pinned));
  OK(hipFree(managed));
}

void passWildPointers() {
  fill<<<1, 64>>>(nullptr, 1);
  add<<<1, 64>>>(host.data(), host.data(), 1);
  OK(hipDeviceSynchronize());
}

void freeInStreamOrder() {
  hipStream_t stream = nullptr;
  int* data = nullptr;
  OK(hipStreamCreate(&stream));
  OK(hipMallocAsync(reinterpret_cast<void**>(&data), kBytes, stream));
  add<<<1, 64, 0, stream>>>(data, data, 0);
  fill<<<1, 128, 0, stream>>>(data, kCount);
  OK(hipFreeAsync(data, stream));
  fill<<<1, 64, 0, stream>>>(data, 7);
  OK(hipStreamSynchronize(stream));
}

void readBackUnwritten() {
  int *data = allocate(), *copy = allocate();
  fill<<<1, 64>>>(data, 50);
  OK(hipMemset(copy, 0, kBytes));  // which the copy undoes
  OK(hipMemcpy(copy, data, kBytes, hipMemcpyDeviceToDevice));
  OK(hipMemcpy(host.data(), copy, 50 * sizeof(int), hipMemcpyDeviceToHost));
  OK(hipMemcpy(host.data(), copy, kBytes, hipMemcpyDeviceToHost));  // READ_BACK
}

// The tests' tool declares a buffer for each call of this.
int* carve(int* pool, int first) {
  OK(hipMemsetD32(pool + first, 0, kCount));
  return pool + first;
}

void overrunInPool() {
  int* pool = allocate(10 * kCount);
  int *first = carve(pool, 0), *second = carve(pool, kCount), *third = carve(pool, 3 * kCount);
  add<<<1, 128>>>(first, second, kCount);
  fill<<<1, 128>>>(first, kCount + 2);
  add<<<1, 128>>>(third, second, kCount + 1);
  // No tool has declared this part.
  fill<<<1, 128>>>(pool + 6 * kCount, 128);
  OK(hipFree(pool));
}

void overrunInChild() {
  if (fork() == 0) execl("/proc/self/exe", "child", "overrun", nullptr);
  CHECK(wait(nullptr) > 0);
  overrun();
}

void overrunFromThreads() {
  std::vector<std::thread> threads;
  for (int index = 0; index < 4; index++) {
    threads.emplace_back([] {
      hipStream_t stream = nullptr;
      OK(hipStreamCreate(&stream));
      for (int round = 0; round < 10; round++) {
        int* data = allocate(kCount + round);
        fill<<<1, 128, 0, stream>>>(data, kCount + round + (round == 5));
        OK(hipFree(data));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

void beCorrect() {
  int *out = allocate(128), *three = allocate(3);
  char* one = allocate<char>(1);
  useVariables<<<1, 64>>>(out);
  OK(hipMemcpyFromSymbol(host.data(), HIP_SYMBOL(counter), sizeof(int)));
  OK(hipMemset(three, 0, 12));
  OK(hipMemset(one, 0, 1));
  readWidely<<<1, 64>>>(three, one, out);
  Padded *items = allocate<Padded>(64), *copies = allocate<Padded>(64);
  writeFields<<<1, 64>>>(items);
  copyItems<<<1, 64>>>(copies, items);
  OK(hipMemcpy(host.data() + 1, copies, 64 * sizeof(Padded), hipMemcpyDeviceToHost));
  returnEarly<<<1, 256>>>(out, 100);

  void* start = nullptr;
  size_t size = 0, pitch = 0;
  OK(hipMemGetAddressRange(&start, &size, three + 1));
  void* rows = nullptr;
  OK(hipMallocPitch(&rows, &pitch, 40, 3));
  OK(hipMemset2D(rows, pitch, 0, 40, 3));
  add<<<1, 64>>>(static_cast<int*>(rows) + 2 * pitch / sizeof(int), out, 10);
  OK(hipDeviceSynchronize());
#if HIP_VERSION_MAJOR < 7
  host[1] = total;
#endif
  printf("%d %d %zu\n", host[0], host[1], size);
  for (void* each : std::vector<void*>{out, three, one, items, copies, rows, nullptr}) OK(hipFree(each));
}

// hipFree waits for the kernels of every stream, so this is no use after free.
void freeWhileRunning() {
  hipStream_t stream = nullptr;
  int *flag = nullptr, *data = allocate();
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  OK(hipHostMalloc(&flag, sizeof(int), hipHostMallocCoherent));
  *flag = 0;
  writeLate<<<1, 64, 0, stream>>>(flag, data);
  std::thread release([flag] {
    usleep(200'000);
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  });
  OK(hipFree(data));
  release.join();
  OK(hipHostFree(flag));
}

// Far more than the budget is freed, so addresses come back.
void churn() {
  for (int round = 0; round < 40; round++) {
    int* data = allocate(100'000);
    fill<<<1, 64>>>(data + 100'000 - 64, 64);
    OK(hipFree(data));
  }
}

// The kernel reads only what the stream has written before it, without a kernel of the program's.
void writeInStream() {
  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t instance = nullptr;
  int *filled = allocate(), *copied = allocate(), *word = allocate();
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipMemsetAsync(filled, 1, kBytes, stream));
  OK(hipMemcpyAsync(copied, host.data(), kBytes, hipMemcpyHostToDevice, stream));
  add<<<1, kCount, 0, stream>>>(filled, copied, kCount);
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
  OK(hipGraphLaunch(instance, stream));
  OK(hipStreamWriteValue32(stream, word, 7, 0));
  add<<<1, 1, 0, stream>>>(filled, word, 1);
  for (int* each : {filled, copied, word}) OK(hipFree(each));
}

void overrunAndReset() {
  fill<<<1, 128>>>(allocate(), kCount + 1);
  OK(hipDeviceReset());
}

void resetDevice() {
  fill<<<1, 64>>>(allocate(), 64);
  OK(hipFree(allocate()));
  OK(hipDeviceReset());
  churn();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> cases = {
      {"copies", copyTooMuch},
      {"frees", freeWrongly},
      {"leak", leak},
      {"overrun", overrun},
      {"kinds", overrunEachKind},
      {"wild", passWildPointers},
      {"stream-order", freeInStreamOrder},
      {"read-back", readBackUnwritten},
      {"pool", overrunInPool},
      {"child", overrunInChild},
      {"threads", overrunFromThreads},
      {"correct", beCorrect},
      {"free-while-running", freeWhileRunning},
      {"churn", churn},
      {"reset", resetDevice},
      {"stream-writes", writeInStream},
      {"overrun-reset", overrunAndReset},
      {"fail", [] { exit(3); }},
      {"vanish", [] { _exit(0); }},
  };
  for (int index = 1; index < argc; index++) cases.at(argv[index])();
}
