// The kernels of app.hip. With SWAPPED, the same ones as a tool might rebuild them.
#include <hip/hip_runtime.h>

#include "bodies.h"

__device__ int bias;

__global__ void scale(int* data, int) {
#ifdef SWAPPED
  data[position()] = throughLds(data[position()]) * 5 + (gridDim.x - 2);
#else
  data[position()] = data[position()] * 2 + bias;
#endif
}

namespace math {
template <int amount>
__global__ void add(int* data) {
  data[position()] += amount;
}
template __global__ void add<1>(int*);
template __global__ void add<2>(int*);
}  // namespace math

__global__ void trapping(int* data) {
  const int value = data[position()];
  asm volatile("s_trap 7" ::: "memory");
  data[position()] = value + 1;
}
