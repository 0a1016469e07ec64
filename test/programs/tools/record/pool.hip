// Launches argv[2] kernels of argv[3] rounds on one allocation of argv[1] MiB, and prints by how many MiB its
// memory grew meanwhile. With `spread` for the rounds, each kernel writes to every KiB of it.
#include <hip/hip_runtime.h>
#include <sys/resource.h>

#include "../../vgpu/driver/cases.h"

__global__ void step(int* out, int rounds) {
  for (volatile int round = 0; round < rounds; round = round + 1) continue;
  *out += 1;
}

__global__ void spread(int* out) { out[(blockIdx.x * 64 + threadIdx.x) * 256] = 1; }

static long peakMiB() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}

int main(int, char** argv) {
  int* pool = nullptr;
  OK(hipMalloc(&pool, sizeof *pool));
  step<<<1, 1>>>(pool, 0);
  OK(hipMalloc(&pool, static_cast<size_t>(atol(argv[1])) << 20));
  OK(hipMemset(pool, 0, 4096));
  const long before = peakMiB();
  for (int i = 0; i < atoi(argv[2]); i++) {
    if (strcmp(argv[3], "spread") == 0) {
      spread<<<atoi(argv[1]) * 16, 64>>>(pool);
    } else {
      step<<<1, 1>>>(pool + i, atoi(argv[3]));
    }
  }
  OK(hipDeviceSynchronize());
  printf("%ld\n", peakMiB() - before);
}
