// many_allocations COUNT
// Each block of a kernel works on one of COUNT small allocations, taken at random. Then the program prints
// how many microseconds the call of a small launch takes, at the median.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <random>
#include <vector>

#include "../../programs/vgpu/shader/device_array.h"
#include "seconds.h"

constexpr int kBlocks = 2000, kThreads = 256;

__global__ void scale(float* const* arrays, float factor) { arrays[blockIdx.x][threadIdx.x] *= factor; }

int main(int argc, char** argv) {
  CHECK(argc == 2);
  std::vector<float*> all(std::stoi(argv[1])), chosen(kBlocks);
  for (float*& each : all) OK(hipMalloc(&each, kThreads * sizeof(float)));
  std::mt19937 random(1);
  for (float*& each : chosen) each = all[random() % all.size()];
  const DeviceArray<float*> arrays(chosen);
  scale<<<1, kThreads>>>(arrays.data(), 1);
  OK(hipDeviceSynchronize());
  fputs("measured\n", stderr);
  scale<<<kBlocks, kThreads>>>(arrays.data(), 1);
  std::vector<double> times(501);
  for (double& time : times) {
    OK(hipDeviceSynchronize());
    time = seconds([&] { scale<<<1, 1>>>(arrays.data(), 1); });
  }
  std::sort(times.begin(), times.end());
  printf("%g\n", 1e6 * times[times.size() / 2]);
}
