// Profiles two of a training loop's five steps.
//
//   export PKG_CONFIG_PATH=$(hipx prefix)/lib/pkgconfig
//   hipcc -std=c++17 main.hip $(pkg-config --cflags --libs hipx) -o profiled
#include <hip/hip_runtime.h>

#include <vector>

#include "profiler.hpp"

constexpr int kCount = 1024;

__global__ void scale(float* values, float factor) {
  values[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}

static void check(hipError_t status) {
  if (status == hipSuccess) return;
  fprintf(stderr, "%s\n", hipGetErrorString(status));
  exit(1);
}

static void step(float* weights, const std::vector<float>& batch) {
  const hipx::Annotation whole("step");
  {
    const hipx::Annotation part("load");
    check(hipMemcpy(weights, batch.data(), kCount * sizeof(float), hipMemcpyHostToDevice));
  }
  for (const char* layer : {"forward", "forward", "backward"}) {
    const hipx::Annotation part(layer);
    scale<<<kCount / 256, 256>>>(weights, 0.5F);
  }
}

int main() {
  const std::vector<float> batch(kCount, 1.0F);
  float* weights = nullptr;
  check(hipMalloc(&weights, kCount * sizeof(float)));
  Profiler profiler;
  for (int i = 0; i < 5; i++) {
    if (i == 2) profiler.start();
    step(weights, batch);
    if (i == 3) profiler.stopAndPrint();
  }
  check(hipFree(weights));
}
