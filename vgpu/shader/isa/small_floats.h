// bfloat16, and MI300's 8-bit floats. Those have no infinity and no negative zero, whose bits mean NaN.
#pragma once

#include <algorithm>

#include "shader/isa/floats.h"

namespace vgpu {

inline f32 bfloatToFloat(u16 bits) { return bitCast<f32>(u32{bits} << 16); }

// To the nearest, and on a tie to the even one.
inline u16 floatToBfloat(f32 value) {
  const u32 bits = bitsOf(quieted(value));
  return (std::isnan(value) ? bits : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <u32 FractionBits>
struct ByteFloat {
  static constexpr u32 kNan = 0x80;
  static constexpr i32 kBias = 1 << (6 - FractionBits);

  static f32 toFloat(u32 byte) {
    const i32 exponent = (byte & 0x7f) >> FractionBits;
    const i32 digits = (byte & ((1 << FractionBits) - 1)) | (exponent > 0 ? 1 << FractionBits : 0);
    const f32 magnitude = static_cast<f32>(digits) * lastPlace(exponent);
    return (byte & 0xff) == kNan ? std::numeric_limits<f32>::quiet_NaN()
           : byte & 0x80         ? -magnitude
                                 : magnitude;
  }

  // To the nearest, and on a tie to the even one.
  static u32 fromFloat(f32 value) {
    return rounded(value, [](f32 digits) { return roundToEven(digits); });
  }

  // Away from zero if the random number, as a fraction of the last place, makes up what is missing.
  static u32 fromFloatAtRandom(f32 value, u32 random) {
    return rounded(value, [=](f32 digits) { return digits + random * 0x1p-32; });
  }

 private:
  // What is too large becomes NaN.
  template <class Round>
  static u32 rounded(f32 value, Round round) {
    if (!(std::abs(value) < 0x1p16f)) return kNan;
    const i32 exponent = std::max(biasedExponent(value) - FloatFormat<f32>::kBias + kBias, 1);
    const auto digits = static_cast<u32>(round(std::abs(value) / lastPlace(exponent)));
    const u32 magnitude = ((exponent - 1) << FractionBits) + digits;
    return magnitude > 0x7f ? kNan : magnitude | (value < 0 && magnitude != 0 ? 0x80 : 0);
  }

  static f32 lastPlace(i32 exponent) {
    const u32 biased = std::max(exponent, 1) - kBias - FractionBits + FloatFormat<f32>::kBias;
    return bitCast<f32>(biased << FloatFormat<f32>::kFractionBits);
  }
};

using Fp8 = ByteFloat<3>;
using Bf8 = ByteFloat<2>;

}  // namespace vgpu
