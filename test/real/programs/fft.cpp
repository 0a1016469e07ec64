// rocFFT's transforms, against the definition.
#include <rocfft/rocfft.h>

#include "compare.h"

namespace {

using Complex = std::complex<double>;

// Transforms `values`, in place, along the axis whose `length` elements lie `stride` apart.
void transformAxis(std::vector<Complex>& values, size_t length, size_t stride, int sign) {
  std::vector<Complex> turns(length);
  for (size_t i = 0; i < length; i++) turns[i] = std::polar(1.0, sign * 2 * M_PI * i / length);
  const std::vector<Complex> input = values;
  for (size_t i = 0; i < values.size(); i++) {
    const size_t frequency = i / stride % length, first = i - frequency * stride;
    values[i] = 0;
    for (size_t n = 0; n < length; n++)
      values[i] += input[first + n * stride] * turns[n * frequency % length];
  }
}

template <class Real>
void check(const char* name, rocfft_transform_type type, const std::vector<size_t>& lengths, size_t batches) {
  size_t count = batches;
  for (const size_t length : lengths) count *= length;
  std::vector<std::complex<Real>> input(count);
  for (auto& value : input) value = Complex{randomValue(), randomValue()};

  const auto precision = std::is_same_v<Real, float> ? rocfft_precision_single : rocfft_precision_double;
  rocfft_plan plan = nullptr;
  REQUIRE(rocfft_plan_create(&plan, rocfft_placement_inplace, type, precision, lengths.size(), lengths.data(),
                             batches, nullptr));
  const DeviceArray<std::complex<Real>> device(input);
  void* buffer = device.data();
  REQUIRE(rocfft_execute(plan, &buffer, nullptr, nullptr));

  std::vector<Complex> expected(input.begin(), input.end());
  size_t stride = 1;
  for (const size_t length : lengths) {
    transformAxis(expected, length, stride, type == rocfft_transform_type_complex_forward ? -1 : 1);
    stride *= length;
  }
  printError(name, device.read(), expected);
  REQUIRE(rocfft_plan_destroy(plan));
}

}  // namespace

int main() {
  REQUIRE(rocfft_setup());
  check<float>("a batch in single", rocfft_transform_type_complex_forward, {256}, 3);
  check<double>("an inverse in double", rocfft_transform_type_complex_inverse, {105}, 1);
  check<float>("two dimensions", rocfft_transform_type_complex_forward, {32, 16}, 1);
  REQUIRE(rocfft_cleanup());
}
