// Kernels to take the place of those in kernels.hip.
#include "bodies.h"

__global__ void scale(int* data, int) { data[position()] *= 3; }

namespace math {
template <int amount>
__global__ void add(int* data) {
  data[position()] += 100 * amount;
}
template __global__ void add<1>(int*);
}  // namespace math

__global__ void moreLds(int* data, int) { data[position()] = throughLds(data[position()]) * 4; }

__global__ void bothLds(int* data, int) {
  extern __shared__ int dynamic[];
  dynamic[192 + threadIdx.x] = data[position()];
  const int other = throughLds(1);
  data[position()] = dynamic[255 - threadIdx.x] * 7 * other;
}

__global__ void moreScratch(int* data, int count) {
  volatile int values[512];
  values[count + 300 + threadIdx.x % 2] = data[position()];
  data[position()] = values[428 + threadIdx.x % 2] * 6;
}

__global__ void geometry(int* data, int) {
  data[blockIdx.x * blockDim.x + threadIdx.x] = blockDim.x * 100 + gridDim.x;
}

__global__ void __launch_bounds__(32) smallBlocks(int* data, int) { data[position()] = 0; }

__global__ void fewerArguments(int* data) { data[position()] = 0; }

__global__ void widerArgument(int* data, long count) { data[position()] = count; }

__global__ void otherTypes(float* data, int) { data[position()] = 0; }

__global__ void allocates(int* data, int count) { *reinterpret_cast<void**>(data) = malloc(count); }
