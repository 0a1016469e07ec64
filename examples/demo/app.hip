// An ordinary HIP program, which knows nothing of hipx.
#include <hip/hip_runtime.h>

#include <cstdio>

constexpr int kCount = 8;

__global__ void scale(float* values, float factor) { values[blockIdx.x] *= factor; }

int main() {
  float values[kCount] = {1, 2, 3, 4, 5, 6, 7, 8};
  float* onDevice = nullptr;
  if (hipMalloc(&onDevice, sizeof values) != hipSuccess ||
      hipMemcpy(onDevice, values, sizeof values, hipMemcpyHostToDevice) != hipSuccess) {
    std::printf("no GPU: %s\n", hipGetErrorName(hipGetLastError()));
    return 1;
  }
  scale<<<kCount, 1>>>(onDevice, 2.0F);
  if (hipMemcpy(values, onDevice, sizeof values, hipMemcpyDeviceToHost) != hipSuccess) return 1;
  std::printf("scaled:");
  for (const float value : values) std::printf(" %g", value);

  void* workspace = nullptr;
  std::printf("\nallocating 256 MiB: %s\n", hipGetErrorName(hipMalloc(&workspace, size_t{256} << 20)));
  return hipFree(workspace) == hipSuccess && hipFree(onDevice) == hipSuccess ? 0 : 1;
}
