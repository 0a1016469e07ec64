// Launches argv[2] small kernels, each on a tensor of its own in a pool of argv[1] KiB. It prints its peak
// memory in MiB.
#include <hip/hip_runtime.h>
#include <sys/resource.h>

#include "../../programs/check.h"

__global__ void step(float* tensor) { tensor[threadIdx.x] += threadIdx.x; }

int main(int, char** argv) {
  const size_t bytes = static_cast<size_t>(atof(argv[1]) * 1024);
  const size_t launches = atol(argv[2]);
  char* pool = nullptr;
  OK(hipMalloc(&pool, bytes));
  // They lie side by side, so that the virtual GPU's own memory is the same in any pool.
  for (size_t i = 0; i < launches; i++)
    step<<<1, 64>>>(reinterpret_cast<float*>(pool + i % 200 * 4096 % bytes));
  OK(hipDeviceSynchronize());
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  printf("%f\n", usage.ru_maxrss / 1024.0);
}
