// The program of docs/tutorial.md. It has a mistake, which the tutorial finds.
#include <hip/hip_runtime.h>

#include <cstdio>

__global__ void fill(float* values, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= count) values[i] = i;
}

__global__ void divide(float* values, int count, float divisor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = values[i] / divisor;
}

int main() {
  constexpr int kCount = 100;
  float result[kCount];
  float* values = nullptr;
  if (hipMalloc(&values, sizeof result) != hipSuccess) {
    std::printf("no memory: %s\n", hipGetErrorName(hipGetLastError()));
    return 1;
  }
  fill<<<2, 64>>>(values, kCount);
  divide<<<2, 64>>>(values, kCount, 3.0F);
  if (hipMemcpy(result, values, sizeof result, hipMemcpyDeviceToHost) != hipSuccess) return 1;
  if (hipFree(values) != hipSuccess) return 1;
  std::printf("the last value is %g\n", result[kCount - 1]);
}
