// Runs one function on the GPU and on the host, over seeded operands, and reports where they differ.
#pragma once

#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "device_array.h"

constexpr unsigned kSamples = 1000;  // the last wave is partial

template <class T>
T edgeValue(std::mt19937_64& random) {
  using Limits = std::numeric_limits<T>;
  const uint64_t bits = random();
  T anything;
  memcpy(&anything, &bits, sizeof anything);
  if constexpr (std::is_integral_v<T>) {
    const T choices[] = {anything, T(bits >> random() % 64), T(bits % 5 - 2), Limits::min(), Limits::max()};
    return choices[random() % std::size(choices)];
  } else {
    const T special[] = {0, 1, Limits::min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()};
    const T fraction = std::generate_canonical<T, Limits::digits>(random);
    const T choices[] = {special[bits % std::size(special)],
                         fraction * Limits::min(),
                         fraction,
                         100 * fraction,
                         T(bits % 64) / 2,
                         std::isnan(anything) ? 0 : anything};
    return choices[random() % std::size(choices)] * (random() % 2 ? 1 : -1);
  }
}

template <class T>
bool agrees(T actual, T expected, int ulps) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(expected)) return std::isnan(actual);
    const T unit = std::abs(expected) - std::nextafter(std::abs(expected), T{0});
    if (ulps > 0 && std::isfinite(expected)) {
      return std::abs(actual - expected) <= ulps * std::max(unit, std::numeric_limits<T>::denorm_min());
    }
  }
  return memcmp(&actual, &expected, sizeof actual) == 0;
}

template <class T, class Function>
__global__ void applyToEach(const T* operands, T* results, Function function) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < kSamples) results[i] = function(operands[3 * i], operands[3 * i + 1], operands[3 * i + 2]);
}

template <class T, class Function>
void compareWithHost(const char* name, int ulps, Function function) {
  std::mt19937_64 random(1);
  std::vector<T> operands(3 * kSamples);
  for (T& operand : operands) operand = edgeValue<T>(random);
  const DeviceArray<T> input(operands), output(kSamples);
  applyToEach<<<(kSamples + 255) / 256, 256>>>(input.data(), output.data(), function);
  const std::vector<T> results = output.read();
  for (unsigned i = 0; i < kSamples; i++) {
    const T a = operands[3 * i], b = operands[3 * i + 1], c = operands[3 * i + 2];
    const T expected = function(a, b, c);
    if (agrees(results[i], expected, ulps)) continue;
    const auto wide = [](T value) { return static_cast<long double>(value); };
    printf("%s in %zu bytes, of %La, %La and %La: %La, not %La\n", name, sizeof(T), wide(a), wide(b), wide(c),
           wide(results[i]), wide(expected));
    return;
  }
}

// An expression in a, b and c, of the type T that is in scope.
#define WITHIN(ulps, ...) \
  compareWithHost<T>(#__VA_ARGS__, ulps, [] __host__ __device__(T a, T b, T c) -> T { return __VA_ARGS__; })
#define EXACT(...) WITHIN(0, __VA_ARGS__)
