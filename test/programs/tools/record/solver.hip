// A small computation, into which one fault at a time can be planted: by a macro, or by a word in argv.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <csignal>
#include <vector>

#include "../../vgpu/driver/cases.h"

constexpr int kCount = 128;
constexpr int kSteps = 6;

__global__ void advance(float* values, int step) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  values[index] += step;
#ifdef BUG_AT_STEP
  if (step == BUG_AT_STEP && index >= 100) values[index] = -1;
#endif
}

// Leaves the second half of its output unwritten.
__global__ void normalize(const float* values, const float* weights, float* out) {
  out[threadIdx.x] = values[threadIdx.x] / weights[threadIdx.x];
}

__global__ void touch(int* unrelated) { *unrelated = 1; }

int main(int argc, char** argv) {
  const auto has = [&](const std::string& word) { return std::count(argv + 1, argv + argc, word) > 0; };
  constexpr size_t kBytes = kCount * sizeof(float);
  if (has("garbage")) {
    // What is allocated next gets other addresses, and is likely to get these bytes.
    void *kept, *dirty;
    OK(hipMalloc(&kept, 12345));
    OK(hipMalloc(&dirty, 1 << 16));
    OK(hipMemset(dirty, 0x5a, 1 << 16));
    OK(hipFree(dirty));
  }
  std::vector<float> host(kCount);
  for (int i = 0; i < kCount; i++) host[i] = 3 + i;
  float *values, *weights, *out;
  for (float** each : {&values, &weights, &out}) OK(hipMalloc(each, kBytes));
  OK(hipMemcpy(weights, host.data(), kBytes, hipMemcpyHostToDevice));
  if (has("input")) host[5] = 0.25;
  OK(hipMemcpy(values, host.data(), kBytes, hipMemcpyHostToDevice));

  for (int step = 0; step < kSteps; step++) {
    if (step == 1 && has("extra-launch")) {
      int* unrelated;
      OK(hipMalloc(&unrelated, sizeof *unrelated));
      touch<<<1, 1>>>(unrelated);
    }
    if (step == 4 && has("killed")) raise(SIGKILL);
    advance<<<step == 2 && has("grid") ? 1 : 2, kCount / 2>>>(values, step);
  }
  normalize<<<1, kCount / 2>>>(values, weights, out);
  OK(hipMemcpy(host.data(), out, kBytes, hipMemcpyDeviceToHost));
  printf("%.9g %.9g\n", host[0], host[kCount / 2 - 1]);
  for (float* each : {values, weights, out}) OK(hipFree(each));
}
