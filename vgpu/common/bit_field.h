// Taking commands' words apart, and naming them in messages.
#pragma once

#include <cinttypes>
#include <cstdio>
#include <string>

#include "common/types.h"

namespace vgpu {

constexpr u32 bitField(u32 word, u32 lowestBit, u32 width) {
  return word >> lowestBit & ((u64{1} << width) - 1);
}

constexpr u64 joinWords(u32 low, u32 high) { return low | u64{high} << 32; }

inline std::string hexadecimal(u64 value) {
  char text[24];
  snprintf(text, sizeof text, "0x%" PRIx64, value);
  return text;
}

}  // namespace vgpu
