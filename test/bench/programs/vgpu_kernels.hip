// Prints the seconds of wall time that a kernel takes on the GPU, and its body in a loop on the host.
#include <hip/hip_runtime.h>

#include "../../programs/vgpu/shader/device_array.h"
#include "seconds.h"

namespace {

constexpr unsigned kItems = 1 << 21;
constexpr unsigned kGroup = 256;

struct VectorAdd {
  __host__ __device__ void operator()(unsigned i, const float* a, const float* b, float* result) const {
    result[i] = a[i] + b[i];
  }
};

struct Iterate {
  __host__ __device__ void operator()(unsigned i, const float* a, const float* b, float* result) const {
    float x = a[i];
    for (int step = 0; step < 32; step++) x = x > 1 ? x * 0.5f : x * x + b[i];
    result[i] = x;
  }
};

template <class Body>
__global__ void forEachItem(const float* a, const float* b, float* result) {
  Body()(blockIdx.x * kGroup + threadIdx.x, a, b, result);
}

template <class Body>
void measure() {
  std::vector<float> a(kItems), b(kItems, 0.375f), result(kItems);
  for (unsigned i = 0; i < kItems; i++) a[i] = i % 1000 / 500.0f;
  const DeviceArray<float> deviceA(a), deviceB(b), deviceResult(kItems);
  printf("%g\n", seconds([&] {
           forEachItem<Body>
               <<<kItems / kGroup, kGroup>>>(deviceA.data(), deviceB.data(), deviceResult.data());
           OK(hipDeviceSynchronize());
         }));
  printf("%g\n", seconds([&] {
           for (unsigned i = 0; i < kItems; i++) Body()(i, a.data(), b.data(), result.data());
         }));
  CHECK(deviceResult.read() == result);
}

}  // namespace

int main(int argc, char** argv) {
  return runCase(argc, argv, {{"add", measure<VectorAdd>}, {"iterate", measure<Iterate>}});
}
