// The same source on the GPU and on the host. Compile with -ffp-contract=off -fwrapv.
#include "against_host.h"

#define BOTH __host__ __device__

namespace {

template <class T>
BOTH T divisor(T value) {
  return value == 0 || value == T(-1) ? 3 : value;
}

template <class T>
void integersOf() {
  constexpr unsigned kTop = sizeof(T) * 8 - 1;
  EXACT((a * b + c) ^ (a - b) ^ ~(b | c));
  EXACT(a / divisor(b) + c % divisor(a) + b / 7);
  EXACT(T(uint64_t(a) << (b & kTop)) + (c >> (a & kTop)));
  EXACT(std::min(a, b) ^ std::max(b, c) ^ (a < c ? 5 : b >= c));
  EXACT(__builtin_popcountll(a) + __builtin_clzll(b | 1) + __builtin_ctzll(c | 64) + __builtin_bswap32(a));
  EXACT(T(float(a) / 4) + T(double(b) / 4) + T(__int128(a >> 1) * (c >> 1) >> (kTop + 1)));
}

template <class Element, int Count>
using Vector = Element __attribute__((ext_vector_type(Count)));

template <class Element, int Count>
BOTH uint64_t elementwise(uint64_t a, uint64_t b, uint64_t c) {
  const auto x = __builtin_bit_cast(Vector<Element, Count>, a),
             y = __builtin_bit_cast(Vector<Element, Count>, b);
  const auto z = __builtin_bit_cast(Vector<Element, Count>, c);
  return __builtin_bit_cast(uint64_t,
                            (x * y.yxwz + z) ^ (x >> 3) ^ __builtin_elementwise_max(y, z) ^ (z << 2));
}

void integers() {
  integersOf<int8_t>();
  integersOf<uint16_t>();
  integersOf<int16_t>();
  integersOf<uint32_t>();
  integersOf<int32_t>();
  integersOf<uint64_t>();
  integersOf<int64_t>();
  using T = uint64_t;
  EXACT(elementwise<int16_t, 4>(a, b, c) + elementwise<uint16_t, 4>(c, a, b));
}

template <class T>
void floatsOf() {
  EXACT(a * b + c - a);
  EXACT(a / b);
  EXACT(std::fma(a, b, c));
  EXACT(a < b ? -std::abs(c) : a != c ? std::copysign(a, b == b ? b : 1) : std::isinf(b) + std::isnan(c));
  EXACT(std::floor(a) + std::ceil(b) + std::trunc(c));
  EXACT(std::rint(a) - std::round(std::abs(b)));  // clang 15's round loses the sign of a zero
  EXACT(std::abs(a) < 1e18 ? T(int64_t(a) >> 1) + T(uint64_t(std::abs(a))) : float(b));
}

using Half2 = Vector<_Float16, 2>;

BOTH float packedHalves(float a, float b, float c) {
  const Half2 x{_Float16(a), _Float16(b)}, y{_Float16(c), _Float16(a)};
  const Half2 product = x * y.yx, sum = x - y;
  return float(product.x) + float(product.y) * float(sum.x) - float(sum.y);
}

BOTH float packedSingles(float a, float b, float c) {
  const Vector<float, 2> x{a, b}, y{c, a}, result = x * y.yx + 2.0f - y;
  return result.x / result.y;
}

void floats() {
  floatsOf<float>();
  floatsOf<double>();
  using T = float;
  EXACT(_Float16(_Float16(a) * _Float16(b)));
  EXACT(_Float16(a) < _Float16(b) ? _Float16(_Float16(a) + _Float16(c)) : _Float16(-_Float16(c)));
  WITHIN(1 << 14, _Float16(_Float16(a) / _Float16(b)));  // the last place of a half
  EXACT(packedHalves(a, b, c));
  EXACT(packedSingles(a, b, c));
}

// The limits are OpenCL's, which the device library is written to, and one more for the host's error.
template <class T>
void mathsOf() {
  WITHIN(5, std::sin(a));
  WITHIN(5, std::cos(a));
  WITHIN(6, std::tan(a));
  WITHIN(5, std::asin(a));
  WITHIN(7, std::atan2(a, b));
  WITHIN(5, std::sinh(a));
  WITHIN(6, std::tanh(a));
  WITHIN(5, std::acosh(a));
  WITHIN(4, std::exp(a));
  WITHIN(4, std::exp2(a));
  WITHIN(4, std::expm1(a));
  WITHIN(4, std::log(a));
  WITHIN(4, std::log10(a));
  WITHIN(3, std::log1p(a));
  WITHIN(17, std::pow(a, b));
  WITHIN(3, std::sqrt(a));
  WITHIN(5, std::cbrt(a));
  WITHIN(5, std::hypot(a, b));
  WITHIN(17, std::erf(a));
  WITHIN(17, std::erfc(a));
  WITHIN(17, std::lgamma(3 + std::abs(a)));
  EXACT(std::fmod(a, b));
  EXACT(std::logb(a) + std::ldexp(b, 7));
}

void maths() {
  mathsOf<float>();
  mathsOf<double>();
}

struct Record {
  uint8_t tag;
  int16_t small;
  uint64_t values[5];
};

BOTH __attribute__((noinline)) Record shuffle(Record record, const uint32_t* keys, uint32_t depth) {
  record.values[keys[depth] % 5] += record.tag++ * record.small--;
  return record;
}

BOTH __attribute__((noinline)) uint32_t fibonacci(uint32_t n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

BOTH uint32_t twice(uint32_t value) { return 2 * value; }

BOTH uint32_t privateMemory(uint32_t a, uint32_t b, uint32_t c) {
  uint32_t keys[37];
  for (uint32_t i = 0; i < 37; i++) keys[i] = a * i ^ b;
  for (uint32_t i = 0; i < c % 9; i++) keys[keys[i] % 37] += c;
  const Record record = shuffle({uint8_t(a), int16_t(b), {a, b, c}}, keys, c % 37);
  return record.values[b % 5] + record.tag + record.small;
}

// A uniform index into a vector becomes indexed access to registers.
BOTH uint32_t indexedRegisters(uint32_t a, uint32_t b) {
  Vector<uint32_t, 32> values = a;
#pragma nounroll
  for (uint32_t i = 0; i < 100; i++) values[i * 7 % 32] += values[i * 5 % 32] ^ b;
  return values[3] + values[30];
}

// More values than a group of 1024 has registers for.
BOTH uint32_t spills(uint32_t a, uint32_t b) {
  uint32_t values[150];
#pragma unroll
  for (uint32_t i = 0; i < 150; i++) values[i] = a = a * a + i;
#pragma nounroll
  for (uint32_t round = 0; round < 3; round++) {
#pragma unroll
    for (uint32_t i = 0; i < 150; i++) b = values[i] += b >> 1;
  }
  return b;
}

void controlAndMemory() {
  using T = uint32_t;
  EXACT(privateMemory(a, b, c));
  EXACT((a % 2 ? fibonacci : twice)(b % 7));
  EXACT(indexedRegisters(a, b));
  EXACT(spills(a, b));
}

}  // namespace

int main(int argc, char** argv) {
  return runCase(
      argc, argv,
      {{"integers", integers}, {"floats", floats}, {"maths", maths}, {"control", controlAndMemory}});
}
