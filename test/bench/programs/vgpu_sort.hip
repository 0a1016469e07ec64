// Prints how many keys a second rocPRIM sorts on the GPU, and std::sort on the host.
#include <hip/hip_runtime.h>

#include <cstring>
#include <iostream>  // rocPRIM uses these two without including them
#include <random>
#include <rocprim/rocprim.hpp>

#include "../../programs/vgpu/shader/device_array.h"
#include "seconds.h"

int main() {
  constexpr size_t kKeys = 1'200'000;
  std::vector<unsigned> keys(kKeys), sorted;
  std::generate(keys.begin(), keys.end(), std::mt19937(1));
  const DeviceArray<unsigned> input(keys), output(kKeys);
  size_t bytes = 0;
  OK(rocprim::radix_sort_keys(nullptr, bytes, input.data(), output.data(), kKeys));
  const DeviceArray<char> storage(bytes);
  printf("%g\n", kKeys / seconds([&] {
                   OK(rocprim::radix_sort_keys(storage.data(), bytes, input.data(), output.data(), kKeys));
                   OK(hipDeviceSynchronize());
                 }));
  printf("%g\n", kKeys / seconds([&] {
                   sorted = keys;
                   std::sort(sorted.begin(), sorted.end());
                 }));
  CHECK(output.read() == sorted);
}
