// Vector float arithmetic. Where the hardware approximates (rcp, rsq, sqrt, exp, log, sin, cos), the result
// here is the host's, which is at least as close.
#include <algorithm>

#include "shader/isa/floats.h"
#include "shader/isa/vector_alu.h"

namespace vgpu {
namespace {

// The first 1201 bits of 2/pi.
constexpr u64 kTwoOverPi[] = {0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
                              0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
                              0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
                              0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
                              0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000};

// A 53-bit piece of 2/pi, for reducing the argument of a sine or cosine.
f64 twoOverPiSegment(f64 argument, u32 segment) {
  const int exponent = biasedExponent(argument);
  const u32 shift = (segment & 31) * 53 + std::max(exponent - 1077, 0);
  const auto word = [](u32 index) { return index < std::size(kTwoOverPi) ? kTwoOverPi[index] : 0; };
  const auto window = static_cast<unsigned __int128>(word(shift / 64)) << 64 | word(shift / 64 + 1);
  const u64 bits = window << shift % 64 >> (128 - 53);
  return std::ldexp(static_cast<f64>(bits), (exponent >= 1968 ? 128 : 0) - 53 - static_cast<int>(shift));
}

// Exact at the multiples of a quarter turn.
f64 sineOfTurns(f64 turns) {
  if (turns == 0) return turns;
  f64 reduced = turns - std::round(turns);
  if (std::abs(reduced) > 0.25) reduced = std::copysign(0.5, reduced) - reduced;
  return std::sin(2 * M_PI * reduced);
}

// Keeps in the last bit whether anything was lost, so that rounding on to a half rounds as if once.
f32 roundToOdd(f64 value) {
  const f32 rounded = static_cast<f32>(value);
  const bool inexact = (rounded < value) | (rounded > value);
  return bitCast<f32>((bitsOf(rounded) - (std::abs(rounded) > std::abs(value))) | inexact);
}

template <class T>
T fraction(T value, T largestBelowOne) {
  const T difference = value - std::floor(value);
  return difference > largestBelowOne ? largestBelowOne : difference;
}

// The next ones do what frexp and ldexp do, without a call for each lane.
template <class T>
T liftDenormal(T value) {
  return biasedExponent(value) == 0 ? value * T{0x1p64} : value;
}

template <class T>
bool hasExponent(T value) {
  return (value != 0) & (std::abs(value) <= std::numeric_limits<T>::max());
}

template <class T>
T mantissa(T value) {
  const auto exponentBits = bitsOf(std::numeric_limits<T>::infinity());
  const T scaled = bitCast<T>((bitsOf(liftDenormal(value)) & ~exponentBits) | bitsOf(T{0.5}));
  return hasExponent(value) ? scaled : quieted(value);
}

template <class T>
i32 exponentOf(T value) {
  const i32 biased = biasedExponent(liftDenormal(value)) - (biasedExponent(value) == 0 ? 64 : 0);
  return hasExponent(value) ? biased - FloatFormat<T>::kBias + 1 : 0;
}

f64 powerOfTwo(i32 exponent) {
  return bitCast<f64>(static_cast<u64>(exponent + FloatFormat<f64>::kBias)
                      << FloatFormat<f64>::kFractionBits);
}

f32 timesPowerOfTwo(f32 value, i32 exponent) { return value * powerOfTwo(std::clamp(exponent, -400, 400)); }

f64 timesPowerOfTwo(f64 value, i32 exponent) {
  return exponent > -1000 && exponent < 1000 ? value * powerOfTwo(exponent) : std::ldexp(value, exponent);
}

f32 median(f32 a, f32 b, f32 c) {
  if (std::isnan(a) || std::isnan(b) || std::isnan(c)) return minimum(minimum(a, b), c);
  return maximum(minimum(a, b), minimum(maximum(a, b), c));
}

// Adds the instruction for T, and beside a single-precision one the one for halves.
template <class T>
void addFloat(Table& table, std::string_view name, const Definition& definition) {
  table.add("v_*_*", name, sizeof(T) == 4 ? "f32" : "f64", definition);
  if (sizeof(T) == 4) table.add("v_*_f16", name, onHalves(definition));
}

template <class T>
void addCommon(Table& table) {
  addFloat<T>(table, "add", lanewise([](T a, T b) { return a + b; }));
  addFloat<T>(table, "mul", lanewise([](T a, T b) { return a * b; }));
  addFloat<T>(table, "min", lanewise([](T a, T b) { return minimum(a, b); }));
  addFloat<T>(table, "max", lanewise([](T a, T b) { return maximum(a, b); }));
  addFloat<T>(table, "trunc", lanewise([](T a) { return std::trunc(a); }));
  addFloat<T>(table, "floor", lanewise([](T a) { return std::floor(a); }));
  addFloat<T>(table, "ceil", lanewise([](T a) { return std::ceil(a); }));
  addFloat<T>(table, "rndne", lanewise([](T a) { return roundToEven(a); }));
  addFloat<T>(table, "frexp_mant", lanewise([](T a) { return mantissa(a); }));
  addFloat<T>(table, "rcp", lanewise([](T a) { return 1 / a; }).with(kFlushesDenormals));
  addFloat<T>(table, "sqrt", lanewise([](T a) { return std::sqrt(a); }).with(kFlushesDenormals));
  addFloat<T>(table, "rsq", lanewise([](T a) -> T { return 1 / std::sqrt(f64{a}); }).with(kFlushesDenormals));

  const std::string_view type = sizeof(T) == 4 ? "f32" : "f64";
  const Definition fma = lanewise([](T a, T b, T c) { return std::fma(a, b, c); });
  table.add("v_fma_*", type, fma);
  table.add("v_fmac_*", type, fma.with(kAccumulates));
  table.add("v_ldexp_*", type, lanewise([](T a, i32 n) { return timesPowerOfTwo(a, n); }));
  table.add("v_frexp_exp_i32_*", type, lanewise([](T a) { return exponentOf(a); }));
  table.add("v_fract_*", type,
            lanewise([](T a) { return fraction(a, 1 - std::numeric_limits<T>::epsilon() / 2); }));
}

void addSingles(Table& table) {
  addFloat<f32>(table, "sub", lanewise([](f32 a, f32 b) { return a - b; }));
  addFloat<f32>(table, "subrev", lanewise([](f32 a, f32 b) { return b - a; }));
  addFloat<f32>(table, "exp", lanewise([](f32 a) { return std::exp2(a); }).with(kFlushesDenormals));
  addFloat<f32>(table, "log", lanewise([](f32 a) { return std::log2(a); }).with(kFlushesDenormals));
  addFloat<f32>(table, "sin", lanewise([](f32 a) -> f32 { return sineOfTurns(a); }));
  addFloat<f32>(table, "cos", lanewise([](f32 a) -> f32 { return sineOfTurns(0.25 - (a - std::round(a))); }));
  const std::pair<const char*, Definition> threeWay[] = {
      {"min3", lanewise([](f32 a, f32 b, f32 c) { return minimum(minimum(a, b), c); })},
      {"max3", lanewise([](f32 a, f32 b, f32 c) { return maximum(maximum(a, b), c); })},
      {"med3", lanewise([](f32 a, f32 b, f32 c) { return median(a, b, c); })}};
  for (const auto& [name, definition] : threeWay) {
    table.add("v_*_f32", name, definition);
    table.add("v_*_f16", name, onHalves(definition).with(kKeepsOtherHalf));
  }
  table.add("v_rcp_iflag_f32", *table.find("v_rcp_f32"));
  table.add("v_mul_legacy_f32", lanewise([](f32 a, f32 b) { return a == 0 || b == 0 ? 0 : a * b; }));

  if (target().has(kUnfusedMultiplyAdd)) {
    const Definition mad =
        lanewise([](f32 a, f32 b, f32 c) { return flushed(a * b) + c; }).with(kFlushesDenormals);
    for (const char* name : {"v_mad_f32", "v_madmk_f32", "v_madak_f32"}) table.add(name, mad);
    table.add("v_mac_f32", mad.with(kAccumulates));
  } else {
    for (const char* name : {"v_fmamk_f32", "v_fmaak_f32"}) table.add(name, *table.find("v_fma_f32"));
  }
  for (const char* name : {"add", "mul", "fma"}) {
    table.add("v_pk_*_f32", name, table.find(std::string("v_") + name + "_f32")->with(kPacked));
  }
}

void addHalves(Table& table) {
  const Definition fma = onHalves(lanewise([](f32 a, f32 b, f32 c) { return roundToOdd(f64{a} * b + c); }));
  table.add("v_fma_f16", fma.with(kKeepsOtherHalf));
  table.add("v_fma_legacy_f16", fma);
  table.add("v_pk_fma_f16", fma.with(kPacked));
  for (const char* name : {"add", "mul", "min", "max"}) {
    table.add("v_pk_*_f16", name, table.find(std::string("v_") + name + "_f16")->with(kPacked));
  }
  table.add("v_ldexp_f16", onHalves(lanewise([](f32 a, i16 n) { return timesPowerOfTwo(a, n); })));
  table.add("v_frexp_exp_i16_f16", onHalves(lanewise([](f32 a) -> i16 { return exponentOf(a); })));
  table.add("v_fract_f16", onHalves(lanewise([](f32 a) { return fraction(a, 0x1.ffcp-1f); })));
  table.add("v_pack_b32_f16",
            lanewise([](u16 low, u16 high) { return u32{high} << 16 | low; }).with(kFloatBits));

  Definition mixed = table.find("v_fma_f32")->with(kMixed);
  table.add("v_fma_mix_f32", mixed);
  mixed.signature.result = Type::F16;
  table.add("v_fma_mixlo_f16", mixed.with(kKeepsOtherHalf));
  table.add("v_fma_mixhi_f16", mixed.with(kWritesHighHalf));

  const Definition dot =
      lanewise([](u32 a, u32 b, f32 c) { return dotOfPairs<halfToFloat>(a, b, c); }).with(kFlushesDenormals);
  table.add("v_dot2_f32_f16", dot);
  table.add("v_dot2c_f32_f16", dot.with(kAccumulates));
}

}  // namespace

void addVectorFloats(Table& table) {
  addCommon<f32>(table);
  addCommon<f64>(table);
  addSingles(table);
  addHalves(table);
  table.add("v_trig_preop_f64", lanewise([](f64 a, u32 segment) { return twoOverPiSegment(a, segment); }));
}

}  // namespace vgpu
