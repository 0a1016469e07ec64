// What the programs here share: arrays on the GPU, seeded inputs, and the comparison with the CPU's results.
#pragma once

#include <hip/hip_runtime_api.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <string_view>
#include <vector>

// Every library here has 0 for success.
#define REQUIRE(call)                                     \
  do {                                                    \
    if (const int status = static_cast<int>(call)) {      \
      fprintf(stderr, "%s returned %d\n", #call, status); \
      exit(1);                                            \
    }                                                     \
  } while (0)

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : count_(values.size()) {
    REQUIRE(hipMalloc(reinterpret_cast<void**>(&data_), count_ * sizeof(T)));
    REQUIRE(hipMemcpy(data_, values.data(), count_ * sizeof(T), hipMemcpyHostToDevice));
  }
  explicit DeviceArray(size_t count) : DeviceArray(std::vector<T>(count)) {}
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { REQUIRE(hipFree(data_)); }

  T* data() const { return data_; }

  std::vector<T> read() const {
    std::vector<T> values(count_);
    REQUIRE(hipMemcpy(values.data(), data_, count_ * sizeof(T), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  size_t count_;
  T* data_ = nullptr;
};

// From -1 to 1, and the same in every run.
inline double randomValue() {
  static std::mt19937 generator(1);
  return static_cast<double>(generator()) / 0x1p31 - 1;
}

template <class T>
std::vector<T> randomValues(size_t count, double scale = 1) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(scale * randomValue());
  return values;
}

// Prints the largest difference, as a share of the largest expected value. A NaN counts as infinite.
// A checksum of the results follows.
template <class Actual, class Expected>
void printError(const std::string& name, const std::vector<Actual>& actual,
                const std::vector<Expected>& expected) {
  double difference = actual.size() == expected.size() ? 0 : INFINITY;
  double largest = 0;
  for (size_t i = 0; i < std::min(actual.size(), expected.size()); i++) {
    const double here = std::abs(static_cast<Expected>(actual[i]) - expected[i]);
    difference = std::isnan(here) ? INFINITY : std::max(difference, here);
    largest = std::max<double>(largest, std::abs(expected[i]));
  }
  printf("%s: error %g\n", name.c_str(), difference / largest);
  const std::string_view bytes(reinterpret_cast<const char*>(actual.data()), actual.size() * sizeof(Actual));
  printf("%s: bits %zx\n", name.c_str(), std::hash<std::string_view>()(bytes));
}
