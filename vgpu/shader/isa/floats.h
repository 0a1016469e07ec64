// Floats taken apart.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "shader/lanes.h"

namespace vgpu {

template <class T>
struct FloatFormat {
  using Bits = std::conditional_t<sizeof(T) == 8, u64, u32>;
  static constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  static constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr Bits kQuietBit = Bits{1} << (kFractionBits - 1);
};

template <class T>
auto bitsOf(T value) {
  return bitCast<typename FloatFormat<T>::Bits>(value);
}

template <class T>
int biasedExponent(T value) {
  return bitsOf(value) << 1 >> (FloatFormat<T>::kFractionBits + 1);
}

template <class T>
bool isSignalling(T value) {
  return std::isnan(value) & ((bitsOf(value) & FloatFormat<T>::kQuietBit) == 0);
}

template <class T>
T quieted(T value) {
  return std::isnan(value) ? bitCast<T>(bitsOf(value) | FloatFormat<T>::kQuietBit) : value;
}

template <class T>
T flushed(T value) {
  return std::abs(value) < std::numeric_limits<T>::min() ? std::copysign(T{0}, value) : value;
}

// To the nearest whole number, whatever the host's rounding mode.
template <class T>
T roundToEven(T value) {
  const T below = std::floor(std::abs(value));
  const T rest = std::abs(value) - below;
  const bool isOdd = std::floor(below / 2) != below / 2;
  return std::copysign(below + ((rest > T{0.5}) | ((rest == T{0.5}) & isOdd) ? T{1} : T{0}), value);
}

// In IEEE mode: a quiet NaN loses, a signalling one wins, and -0 is below +0.
template <class T>
T pickNumber(T a, T b, T ifOrdered) {
  const T number = std::isnan(a) ? b : std::isnan(b) ? a : ifOrdered;
  return isSignalling(a) ? quieted(a) : isSignalling(b) ? quieted(b) : number;
}

template <class T>
T minimum(T a, T b) {
  return pickNumber(a, b, a == b ? bitCast<T>(bitsOf(a) | bitsOf(b)) : a < b ? a : b);
}

template <class T>
T maximum(T a, T b) {
  return pickNumber(a, b, a == b ? bitCast<T>(bitsOf(a) & bitsOf(b)) : a > b ? a : b);
}

inline f32 halfToFloat(u16 bits) { return _cvtsh_ss(bits); }

// Of two pairs of 16-bit floats, added to `c`.
template <f32 (*Widen)(u16)>
f32 dotOfPairs(u32 a, u32 b, f32 c) {
  return f64{Widen(a)} * Widen(b) + f64{Widen(a >> 16)} * Widen(b >> 16) + c;
}

}  // namespace vgpu
