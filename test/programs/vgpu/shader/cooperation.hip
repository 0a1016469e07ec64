// Kernels whose lanes, waves, groups and queues work together, and the device library's services.
#undef NDEBUG
#include <hip/hip_runtime.h>
// This needs the one above.
#include <hip/hip_cooperative_groups.h>

#include <algorithm>
#include <cassert>
#include <cstring>
#include <numeric>

#include "device_array.h"

namespace {

constexpr unsigned kGroup = 256;

unsigned waveSize() {
  int lanes = 0;
  OK(hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0));
  return lanes;
}

template <class T>
T* hostMemory() {
  T* memory;
  OK(hipHostMalloc(&memory, sizeof(T), hipHostMallocCoherent));
  return new (memory) T{};
}

template <class T>
__host__ __device__ T loadAcquire(const T* from) {
  return __atomic_load_n(from, __ATOMIC_ACQUIRE);
}

struct Exchanged {
  unsigned waveSum, fromBelow, votes, reversed;
};

__global__ void exchange(Exchanged* results) {
#if HIP_VERSION_MAJOR == 5 && __clang_major__ >= 19
  __shared__ unsigned shared[kGroup];  // this HIP crashes on the hidden argument for dynamic LDS
#else
  extern __shared__ unsigned shared[];
#endif
  const unsigned value = threadIdx.x * threadIdx.x;
  unsigned sum = value;
  for (unsigned distance = 1; distance < warpSize; distance *= 2) sum += __shfl_xor(sum, distance);
  shared[threadIdx.x] = value;
  __syncthreads();
  results[threadIdx.x] = {sum, __shfl_up(value, 1), __popcll(__ballot(value % 3 == 0)),
                          shared[kGroup - 1 - threadIdx.x]};
}

void lanesAndLds() {
  const unsigned lanes = waveSize();
  const DeviceArray<Exchanged> results(kGroup);
  exchange<<<1, kGroup, kGroup * sizeof(unsigned)>>>(results.data());
  const auto actual = results.read();
  for (unsigned i = 0; i < kGroup; i++) {
    const unsigned below = i % lanes == 0 ? i : i - 1;
    Exchanged expected{0, below * below, 0, (kGroup - 1 - i) * (kGroup - 1 - i)};
    for (unsigned other = i / lanes * lanes; other / lanes == i / lanes; other++) {
      expected.waveSum += other * other;
      expected.votes += other % 3 == 0;
    }
    CHECK(memcmp(&actual[i], &expected, sizeof expected) == 0);
  }
}

struct Totals {
  unsigned long long wide;
  double real;
  float single;
  unsigned count, largest, fromLds;
};

__global__ void accumulate(Totals* totals) {
  __shared__ unsigned local;
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x == 0) local = 0;
  __syncthreads();
  atomicAdd(&local, 2);
  atomicAdd_system(&totals->count, 1);
  atomicAdd(&totals->wide, 1ull << 33);
  atomicMax(&totals->largest, i);
  if (threadIdx.x < 2) atomicAdd(&totals->real, 0.5), atomicAdd(&totals->single, 0.25f);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(&totals->fromLds, local);
}

// Large enough to be spread over threads, while the host adds to the same word.
void atomics() {
  constexpr unsigned kGroups = 1000, kItems = kGroups * kGroup;
  auto* totals = hostMemory<Totals>();
  accumulate<<<kGroups, kGroup>>>(totals);
  unsigned byHost = 0;
  for (; loadAcquire(&totals->fromLds) < 2 * kItems; byHost++)
    __atomic_fetch_add(&totals->count, 1, __ATOMIC_RELAXED);
  OK(hipDeviceSynchronize());
  CHECK(totals->count == kItems + byHost && totals->wide == uint64_t{kItems} << 33 &&
        totals->largest == kItems - 1);
  CHECK(totals->real == kGroups && totals->single == kGroups / 2.0f);
}

// The last goes first, and none of them sleeps.
__device__ void takeTurnInReverse(unsigned* turn, unsigned place, unsigned count, unsigned* order) {
  while (loadAcquire(turn) != count - 1 - place) {
  }
  order[count - 1 - place] = place;
  __atomic_fetch_add(turn, 1, __ATOMIC_RELEASE);
}

__global__ void wavesTakeTurns(unsigned* order) {
  __shared__ unsigned turn;
  turn = 0;
  __syncthreads();
  if (threadIdx.x % warpSize == 0)
    takeTurnInReverse(&turn, threadIdx.x / warpSize, blockDim.x / warpSize, order);
}

__global__ void groupsTakeTurns(unsigned* turn, unsigned* order) {
  takeTurnInReverse(turn, blockIdx.x, gridDim.x, order);
}

void spinning() {
  const DeviceArray<unsigned> turn(1), byWaves(8), byGroups(8);
  wavesTakeTurns<<<1, 8 * waveSize()>>>(byWaves.data());
  groupsTakeTurns<<<8, 1>>>(turn.data(), byGroups.data());
  const std::vector<unsigned> reversed{7, 6, 5, 4, 3, 2, 1, 0};
  CHECK(byWaves.read() == reversed && byGroups.read() == reversed);
}

__global__ void rally(unsigned* strokes, unsigned player) {
  for (unsigned stroke = player; stroke < 20; stroke += 2) {
    while (loadAcquire(strokes) != stroke) {
    }
    __atomic_store_n(strokes, stroke + 1, __ATOMIC_RELEASE);
  }
}

void twoQueues() {
  auto* strokes = hostMemory<unsigned>();
  hipStream_t streams[2];
  for (hipStream_t& stream : streams) OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  for (unsigned player = 0; player < 2; player++) rally<<<1, 1, 0, streams[player]>>>(strokes, player);
  OK(hipDeviceSynchronize());
  CHECK(*strokes == 20);
}

constexpr unsigned kRotations = 3;

__global__ void rotateByGroups(unsigned* values) {
  const auto grid = cooperative_groups::this_grid();
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  for (unsigned round = 0; round < kRotations; round++) {
    const unsigned value = values[(i + blockDim.x) % (gridDim.x * blockDim.x)];
    grid.sync();
    values[i] = value;
    grid.sync();
  }
}

void gridSync() {
  constexpr unsigned kGroups = 8;
  std::vector<unsigned> expected(kGroups * kGroup);
  std::iota(expected.begin(), expected.end(), 0);
  const DeviceArray<unsigned> values(expected);
  unsigned* data = values.data();
  void* arguments[] = {&data};
  OK(hipLaunchCooperativeKernel(reinterpret_cast<void*>(rotateByGroups), kGroups, kGroup, arguments, 0,
                                nullptr));
  std::rotate(expected.begin(), expected.begin() + kRotations * kGroup, expected.end());
  CHECK(values.read() == expected);
}

__global__ void printFromHeap(int count) {
  auto* squares = static_cast<int*>(malloc(count * sizeof(int)));
  for (int i = 0; i < count; i++) squares[i] = i * i;
  printf("%s %d %.2f\n", "last", squares[count - 1], count / 4.0);
  free(squares);
}

void heapAndPrintf() {
  printFromHeap<<<1, 2>>>(10);
  OK(hipDeviceSynchronize());
}

__global__ void insist(int answer) { assert(answer == 42); }

void failedAssertion() {
  insist<<<1, 1>>>(41);
  OK(hipDeviceSynchronize());
}

}  // namespace

int main(int argc, char** argv) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
#if __clang_major__ >= 17 && HIP_VERSION >= 50700000
  // These compilers leave the size of a deep stack to HIP, whose 1 KiB is too little for malloc at -O0.
  OK(hipDeviceSetLimit(hipLimitStackSize, 8192));
#endif
  return runCase(argc, argv,
                 {{"lanes", lanesAndLds},
                  {"atomics", atomics},
                  {"spinning", spinning},
                  {"queues", twoQueues},
                  {"grid-sync", gridSync},
                  {"heap", heapAndPrintf},
                  {"assert", failedAssertion}});
}
