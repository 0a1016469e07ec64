// Prints the seconds that a product of two 512 x 512 matrices takes: on the GPU by MFMA, and on the host in
// two orders.
#include <hip/hip_runtime.h>

#include "../../programs/vgpu/shader/device_array.h"
#include "seconds.h"

namespace {

constexpr unsigned kSize = 512;
constexpr unsigned kTile = 64;  // of a group, whose four waves each have a quarter of it
constexpr unsigned kDepth = 16;

using Sums = float __attribute__((ext_vector_type(16)));

__global__ __launch_bounds__(256) void multiplyTiles(const float* a, const float* b, float* c) {
  __shared__ float rows[kDepth][kTile];
  __shared__ float columns[kDepth][kTile];
  const unsigned thread = threadIdx.x, wave = thread / 64, across = thread % 32, half = thread / 32 % 2;
  const unsigned top = blockIdx.y * kTile, left = blockIdx.x * kTile;
  Sums sums{};
  for (unsigned first = 0; first < kSize; first += kDepth) {
    for (unsigned k = wave; k < kDepth; k += 4) {
      rows[k][thread % 64] = a[(top + thread % 64) * kSize + first + k];
      columns[k][thread % 64] = b[(first + k) * kSize + left + thread % 64];
    }
    __syncthreads();
    for (unsigned k = 0; k < kDepth; k += 2) {
      sums = __builtin_amdgcn_mfma_f32_32x32x2f32(rows[k + half][wave / 2 * 32 + across],
                                                  columns[k + half][wave % 2 * 32 + across], sums, 0, 0, 0);
    }
    __syncthreads();
  }
  for (unsigned n = 0; n < 16; n++) {
    const unsigned row = top + wave / 2 * 32 + n / 4 * 8 + half * 4 + n % 4;
    c[row * kSize + left + wave % 2 * 32 + across] = sums[n];
  }
}

[[gnu::noinline]] void multiplyPlainly(const float* a, const float* b, float* c) {
  for (unsigned i = 0; i < kSize; i++) {
    for (unsigned j = 0; j < kSize; j++) {
      float sum = 0;
      for (unsigned k = 0; k < kSize; k++) sum += a[i * kSize + k] * b[k * kSize + j];
      c[i * kSize + j] = sum;
    }
  }
}

// In this order the compiler uses the host's vector instructions.
[[gnu::noinline]] void multiplyByRows(const float* a, const float* b, float* __restrict c) {
  std::fill_n(c, kSize * kSize, 0);
  for (unsigned i = 0; i < kSize; i++) {
    for (unsigned k = 0; k < kSize; k++) {
      for (unsigned j = 0; j < kSize; j++) c[i * kSize + j] += a[i * kSize + k] * b[k * kSize + j];
    }
  }
}

}  // namespace

int main() {
  std::vector<float> a(kSize * kSize), b(a.size()), c(a.size());
  for (unsigned n = 0; n < a.size(); n++) {
    a[n] = n % 13;
    b[n] = n % 7 - 3.0f;
  }
  const DeviceArray<float> deviceA(a), deviceB(b), deviceC(c);
  printf("%g\n", seconds([&] {
           multiplyTiles<<<dim3(kSize / kTile, kSize / kTile), 256>>>(deviceA.data(), deviceB.data(),
                                                                      deviceC.data());
           OK(hipDeviceSynchronize());
         }));
  for (const auto multiply : {multiplyPlainly, multiplyByRows}) {
    printf("%g\n", seconds([&] { multiply(a.data(), b.data(), c.data()); }));
    CHECK(deviceC.read() == c);
  }
}
