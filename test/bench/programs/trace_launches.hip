// Launches empty kernels that have four arguments: trace_launches LAUNCHES.
#include <hip/hip_runtime.h>
#include <valgrind/callgrind.h>

#include <cstdlib>

__global__ void empty(float*, const float*, float, int) {}

constexpr long kBatch = 100;

extern "C" __attribute__((noinline)) void launchBatch() {
  for (long i = 0; i < kBatch; i++) empty<<<1, 1>>>(nullptr, nullptr, 2, 1024);
}

int main(int argc, char** argv) {
  if (argc != 2) return 1;
  for (long i = 0; i < kBatch; i++) empty<<<1, 1>>>(nullptr, nullptr, 2, 1024);
  CALLGRIND_START_INSTRUMENTATION;  // HIP may compile its own kernels first, which is slow under callgrind
  // Waiting spins, so it is kept out of what is counted.
  for (long done = 0; done < strtol(argv[1], nullptr, 10); done += kBatch) {
    if (hipDeviceSynchronize() != hipSuccess) return 1;
    launchBatch();
  }
  return hipDeviceSynchronize() == hipSuccess ? 0 : 1;
}
