// rocPRIM's device-wide algorithms against the standard library's.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstring>
#include <iostream>  // rocPRIM uses these two without including them
#include <numeric>
#include <random>
#include <rocprim/rocprim.hpp>

#include "device_array.h"

namespace {

// One that a single group handles, and one that takes many.
constexpr size_t kSizes[] = {100, 1'200'003};

std::vector<unsigned> randomValues(size_t count) {
  std::vector<unsigned> values(count);
  std::generate(values.begin(), values.end(), std::mt19937(1));
  return values;
}

// The first call only asks how much temporary storage the second needs.
template <class Algorithm>
std::vector<unsigned> onDevice(const std::vector<unsigned>& values, Algorithm algorithm) {
  const DeviceArray<unsigned> input(values), output(values.size());
  size_t bytes = 0;
  OK(algorithm(nullptr, bytes, input.data(), output.data(), values.size()));
  const DeviceArray<char> storage(bytes);
  OK(algorithm(storage.data(), bytes, input.data(), output.data(), values.size()));
  return output.read();
}

void reduce() {
  for (const size_t size : kSizes) {
    const auto values = randomValues(size);
    const auto sum = onDevice(values, [](auto&&... arguments) { return rocprim::reduce(arguments...); });
    CHECK(sum[0] == std::accumulate(values.begin(), values.end(), 0u));
  }
}

void scan() {
  for (const size_t size : kSizes) {
    auto values = randomValues(size);
    const auto sums =
        onDevice(values, [](auto&&... arguments) { return rocprim::inclusive_scan(arguments...); });
    std::partial_sum(values.begin(), values.end(), values.begin());
    CHECK(sums == values);
  }
}

void sort() {
  for (const size_t size : {kSizes[0], size_t{20'000}, kSizes[1]}) {  // the middle one is sorted by merging
    auto values = randomValues(size);
    const auto sorted =
        onDevice(values, [](auto&&... arguments) { return rocprim::radix_sort_keys(arguments...); });
    std::sort(values.begin(), values.end());
    CHECK(sorted == values);
  }
}

}  // namespace

int main(int argc, char** argv) {
  return runCase(argc, argv, {{"reduce", reduce}, {"scan", scan}, {"sort", sort}});
}
