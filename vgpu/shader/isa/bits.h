// Bit operations that scalar and vector instructions share.
#pragma once

#include <algorithm>
#include <limits>
#include <type_traits>

#include "common/types.h"

namespace vgpu {

template <class T>
constexpr u32 kBits = sizeof(T) * 8;

// `width` bits from bit `at` on, extended as T is signed or not. `at` must be inside T.
template <class T>
T extractBits(T value, u32 at, u32 width) {
  const u32 unused = (kBits<T> - std::min(width, kBits<T>)) % kBits<T>;
  const T field = static_cast<T>(static_cast<std::make_unsigned_t<T>>(value >> at) << unused) >> unused;
  return width == 0 ? 0 : field;
}

inline u32 reverseBits(u32 value) {
  value = (value & 0x55555555) << 1 | (value >> 1 & 0x55555555);
  value = (value & 0x33333333) << 2 | (value >> 2 & 0x33333333);
  value = (value & 0x0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f);
  return __builtin_bswap32(value);
}

// Unlike the builtin, this vectorises.
inline u32 countOnes(u32 value) {
  value -= value >> 1 & 0x55555555;
  value = (value & 0x33333333) + (value >> 2 & 0x33333333);
  value = (value + (value >> 4)) & 0x0f0f0f0f;
  value += value >> 8;
  return (value + (value >> 16)) & 0x3f;
}

// These three give -1 if there is no such bit.
template <class T>
i32 lowestOne(T value) {
  return value == 0 ? -1 : __builtin_ctzll(value);
}

template <class T>
i32 zerosAboveHighestOne(T value) {
  return value == 0 ? -1 : __builtin_clzll(value) - static_cast<i32>(64 - kBits<T>);
}

template <class T>
i32 leadingSignBits(T value) {
  return zerosAboveHighestOne<std::make_unsigned_t<T>>(value < 0 ? ~value : value);
}

template <class T, class Wide>
T saturate(Wide value) {
  return static_cast<T>(
      std::clamp<Wide>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

}  // namespace vgpu
