// Fills and copies of awkward sizes and alignments, which the runtimes do with kernels of their own.
#include <cstring>

#include "device_array.h"

namespace {

constexpr size_t kBytes = 300'000;

void fillsAndCopies() {
  std::vector<uint8_t> source(kBytes), expected(kBytes);
  for (size_t i = 0; i < kBytes; i++) source[i] = i % 251;
  const DeviceArray<uint8_t> from(source), to(expected);
  // HIP 5.2 runs wild on an unaligned fill that ends before the next multiple of 8.
  for (const size_t size : {9, 64, 4099, 262'144}) {
    for (const size_t offset : {0, 3, 16}) {
      OK(hipMemset(to.data() + offset, size + offset, size));
      memset(&expected[offset], size + offset, size);
      CHECK(to.read() == expected);
      OK(hipMemcpy(to.data() + offset, from.data() + 2 * offset, size, hipMemcpyDeviceToDevice));
      memcpy(&expected[offset], &source[2 * offset], size);
      CHECK(to.read() == expected);
    }
  }
  for (const size_t width : {37, 64}) {
    OK(hipMemcpy2D(to.data(), 128, from.data(), 256, width, 50, hipMemcpyDeviceToDevice));
    for (size_t row = 0; row < 50; row++) memcpy(&expected[row * 128], &source[row * 256], width);
    CHECK(to.read() == expected);
  }
  OK(hipMemsetD16(to.data() + 2, 0x0201, 999));
  for (size_t i = 0; i < 2 * 999; i++) expected[2 + i] = 1 + i % 2;
  CHECK(to.read() == expected);
}

}  // namespace

int main(int argc, char** argv) { return runCase(argc, argv, {{"blits", fillsAndCopies}}); }
