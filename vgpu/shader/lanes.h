// Work on all lanes of a register at once. A register has room for 64; a wave of 32 leaves the rest
// undefined.
#pragma once

#include <immintrin.h>

#include <cstring>

#include "common/types.h"

// For loops whose lanes are independent: registers are either the same or do not overlap.
#ifdef __clang__
#define VGPU_INDEPENDENT_LANES _Pragma("clang loop vectorize(assume_safety)")
#else
#define VGPU_INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif

namespace vgpu {

using f32 = float;
using f64 = double;

constexpr u32 kLanes = 64;
constexpr u32 kHalfOfLanes = 32;
constexpr u64 kAllLanes = ~u64{0};

// 32 or 64, in a form from which the compiler sees that a loop over the lanes has no remainder.
class LaneCount {
 public:
  LaneCount() = default;
  explicit LaneCount(u32 lanes) : halves_(lanes / kHalfOfLanes) {}
  operator u32() const { return halves_ * kHalfOfLanes; }

 private:
  u8 halves_;
};

// Room for a 64-bit value in each lane, laid out like a register pair: all low halves, then all high ones.
struct alignas(32) LaneBuffer {
  u32 words[2 * kLanes];
};

template <class To, class From>
To bitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

inline u64 readPair(const u32* pair, u32 lane) { return pair[lane] | u64{pair[kLanes + lane]} << 32; }

inline void writePair(u32* pair, u32 lane, u64 value) {
  pair[lane] = static_cast<u32>(value);
  pair[kLanes + lane] = value >> 32;
}

inline bool hasLane(u64 mask, u32 lane) { return mask >> lane & 1; }

template <class Visit>
void forEachLane(u64 mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(static_cast<u32>(__builtin_ctzll(mask)));
}

inline __m256i loadEight(const u32* from) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
}

inline void storeEight(u32* to, __m256i value) { _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), value); }

// All ones in the lanes that the low eight bits of `mask` name.
inline __m256i expandEight(u64 mask) {
  const __m256i bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
  return _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32(static_cast<i32>(mask)), bits), bits);
}

inline void broadcast(u32* to, u32 value) {
#pragma GCC unroll 8
  for (u32 lane = 0; lane < kLanes; lane += 8) storeEight(to + lane, _mm256_set1_epi32(value));
}

inline void expandMask(u32* to, u64 mask) {
#pragma GCC unroll 8
  for (u32 lane = 0; lane < kLanes; lane += 8) storeEight(to + lane, expandEight(mask >> lane));
}

// The top bit of each lane.
inline u64 collectMask(const u32* from) {
  u64 mask = 0;
#pragma GCC unroll 8
  for (u32 lane = 0; lane < kLanes; lane += 8) {
    mask |= static_cast<u64>(_mm256_movemask_ps(_mm256_castsi256_ps(loadEight(from + lane)))) << lane;
  }
  return mask;
}

inline void copyLanes(u32* to, const u32* from, u64 mask) {
#pragma GCC unroll 8
  for (u32 lane = 0; lane < kLanes; lane += 8) {
    const __m256i chosen = expandEight(mask >> lane);
    storeEight(to + lane, _mm256_blendv_epi8(loadEight(to + lane), loadEight(from + lane), chosen));
  }
}

}  // namespace vgpu
