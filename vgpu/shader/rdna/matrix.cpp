// WMMA: D = A x B + C, all 16 by 16. It ignores EXEC and the float modes.
//
// Each group of 16 lanes has its own copy of A and B: a lane holds a row of A and a column of B. With G
// groups, register r of D has row r * G + g in group g. Products are added in the order of k, in single
// precision, and a 16-bit result is rounded at the end; AMD states no order.
#include "shader/isa/bits.h"
#include "shader/isa/small_floats.h"
#include "shader/rdna/rdna.h"

namespace vgpu::rdna {
namespace {

constexpr u32 kSize = 16;
constexpr u32 kMostResultRegisters = kSize * kSize / kHalfOfLanes;

enum class Element : u8 { F32, F16, Bf16, I32, I8, I4 };

// For each k, or each register of D, a value for each lane. Floats hold bytes, and sums of their products,
// exactly.
using Rows = f32 (*)[kLanes];

// Of the low halves of eight words.
template <Element Kind>
__m256 widen(__m256i words) {
  if (Kind == Element::Bf16) return _mm256_castsi256_ps(_mm256_slli_epi32(words, 16));
  const __m256i halves = _mm256_and_si256(words, _mm256_set1_epi32(0xffff));
  return _mm256_cvtph_ps(
      _mm_packus_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
}

// neg_lo and neg_hi negate the even and the odd elements of floats. For integers, neg_lo means that they are
// signed.
template <Element Kind>
void readFactors(const Wave& wave, const Instruction& instruction, u32 source, Rows to) {
  constexpr u32 kBitsEach = Kind == Element::I4 ? 4 : Kind == Element::I8 ? 8 : 16;
  const bool low = instruction.sources[source].negate, high = instruction.upperSources[source].negate;
  for (u32 k = 0; k < kSize; k++) {
    const u32* words = wave.v[instruction.sources[source].index + k * kBitsEach / 32];
    for (u32 lane = 0; lane < wave.laneCount; lane += 8) {
      const __m256i bits = _mm256_srli_epi32(loadEight(words + lane), k * kBitsEach % 32);
      if constexpr (kBitsEach == 16) {
        const __m256i sign = _mm256_set1_epi32((k % 2 ? high : low) ? 0x8000 : 0);
        _mm256_store_ps(to[k] + lane, widen<Kind>(_mm256_xor_si256(bits, sign)));
      } else {
        const __m256i top = _mm256_slli_epi32(bits, 32 - kBitsEach);
        const __m256i value =
            low ? _mm256_srai_epi32(top, 32 - kBitsEach) : _mm256_srli_epi32(top, 32 - kBitsEach);
        _mm256_store_ps(to[k] + lane, _mm256_cvtepi32_ps(value));
      }
    }
  }
}

// Four rows at a time, so that the host has independent sums to work on.
void addProducts(u32 groups, Rows a, Rows b, Rows sums) {
  constexpr u32 kAtOnce = 4;
  for (u32 group = 0; group < groups; group++) {
    const u32 lane = group * kSize;
    for (u32 first = 0; first < kSize / groups; first += kAtOnce) {
      __m256 parts[2 * kAtOnce];
#pragma GCC unroll 8
      for (u32 n = 0; n < 2 * kAtOnce; n++) parts[n] = _mm256_load_ps(sums[first + n / 2] + lane + n % 2 * 8);
      for (u32 k = 0; k < kSize; k++) {
#pragma GCC unroll 8
        for (u32 n = 0; n < 2 * kAtOnce; n++) {
          const __m256 factor = _mm256_set1_ps(a[k][lane + (first + n / 2) * groups + group]);
          parts[n] = _mm256_fmadd_ps(factor, _mm256_load_ps(b[k] + lane + n % 2 * 8), parts[n]);
        }
      }
#pragma GCC unroll 8
      for (u32 n = 0; n < 2 * kAtOnce; n++) _mm256_store_ps(sums[first + n / 2] + lane + n % 2 * 8, parts[n]);
    }
  }
}

__m256i readSum(const Wave& wave, const Operand& c, u32 index, u32 lane) {
  if (c.kind != Operand::Kind::Vector) return _mm256_set1_epi32(wave.word(c));
  return _mm256_srli_epi32(loadEight(wave.v[c.index + index] + lane), c.shift);
}

// For C, neg_hi takes the absolute value.
template <Element Kind>
__m256 readFloatSum(const Wave& wave, const Instruction& instruction, u32 index, u32 lane) {
  const __m256i bits = readSum(wave, instruction.sources[2], index, lane);
  const __m256 value = Kind == Element::F32 ? _mm256_castsi256_ps(bits) : widen<Kind>(bits);
  const auto signIf = [](bool wanted) { return _mm256_set1_ps(wanted ? -0.0f : 0.0f); };
  return _mm256_xor_ps(_mm256_andnot_ps(signIf(instruction.upperSources[2].negate), value),
                       signIf(instruction.sources[2].negate));
}

template <Element Kind>
u32 finish(const Instruction& instruction, f32 sum, i32 c, u32 old) {
  if (Kind == Element::F32) return bitsOf(sum);
  if (Kind == Element::I32) {
    const i64 exact = i64{c} + static_cast<i32>(sum);
    return instruction.clamp ? saturate<i32>(exact) : exact;
  }
  const u32 half = Kind == Element::F16 ? _cvtss_sh(sum, _MM_FROUND_TO_NEAREST_INT) : floatToBfloat(sum);
  const u32 shift = instruction.destination.shift;
  return half << shift | (old & ~(0xffffu << shift));
}

template <Element Result, Element Factor>
void multiply(Wave& wave, const Instruction& instruction) {
  const u32 lanes = wave.laneCount;
  const u32 registers = instruction.destination.count;
  alignas(32) f32 a[kSize][kLanes], b[kSize][kLanes], sums[kMostResultRegisters][kLanes];
  alignas(32) u32 integers[kMostResultRegisters][kLanes];
  readFactors<Factor>(wave, instruction, 0, a);
  readFactors<Factor>(wave, instruction, 1, b);
  for (u32 index = 0; index < registers; index++) {
    for (u32 lane = 0; lane < lanes; lane += 8) {
      if (Result == Element::I32)
        storeEight(integers[index] + lane, readSum(wave, instruction.sources[2], index, lane));
      _mm256_store_ps(sums[index] + lane, Result == Element::I32
                                              ? _mm256_setzero_ps()
                                              : readFloatSum<Result>(wave, instruction, index, lane));
    }
  }
  addProducts(lanes / kSize, a, b, sums);
  for (u32 index = 0; index < registers; index++) {
    u32* d = wave.v[instruction.destination.index + index];
    VGPU_INDEPENDENT_LANES
    for (u32 lane = 0; lane < lanes; lane++) {
      d[lane] = finish<Result>(instruction, sums[index][lane],
                               Result == Element::I32 ? integers[index][lane] : 0, d[lane]);
    }
  }
}

template <Element Result>
void decodeMatrix(Instruction& instruction, Assembly& assembly) {
  constexpr bool kHalves = Result == Element::F16 || Result == Element::Bf16;
  const u32 low = assembly.takeList("neg_lo").value_or(0), high = assembly.takeList("neg_hi").value_or(0);
  Operand& c = instruction.sources[2];
  instruction.destination = assembly.takeOperand(Type::B32);
  for (u32 n = 0; n < 3; n++) {
    instruction.sources[n] = assembly.takeOperand(Result == Element::F16 ? Type::F16 : Type::F32);
    instruction.sources[n].negate = low >> n & 1;
    instruction.upperSources[n].negate = high >> n & 1;
  }
  if (Result == Element::Bf16 && instruction.text.find('.') != std::string::npos) c.constant >>= 16;
  // The disassembler names the registers of a wave of 32.
  c.count = instruction.destination.count = kSize * kSize / assembly.laneCount();
  if (kHalves && assembly.takeList("op_sel").value_or(0) & 4) c.shift = instruction.destination.shift = 16;
  if (kHalves) assembly.takeList("op_sel_hi");
  if (Result == Element::I32) instruction.clamp = assembly.takeFlag("clamp");
}

template <Element Result, Element Factor>
void add(Table& table, std::string_view result, std::string_view factor) {
  table.add("v_wmma_*_16x16x16_*", result, factor,
            {Unit::VectorAlu, decodeMatrix<Result>, multiply<Result, Factor>});
}

}  // namespace

void addMatrices(Table& table) {
  add<Element::F32, Element::F16>(table, "f32", "f16");
  add<Element::F32, Element::Bf16>(table, "f32", "bf16");
  add<Element::F16, Element::F16>(table, "f16", "f16");
  add<Element::Bf16, Element::Bf16>(table, "bf16", "bf16");
  add<Element::I32, Element::I8>(table, "i32", "iu8");
  add<Element::I32, Element::I4>(table, "i32", "iu4");
}

}  // namespace vgpu::rdna
