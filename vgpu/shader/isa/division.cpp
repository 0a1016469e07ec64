// The steps of a correctly rounded division. v_div_scale moves the operands away from the ends of the range,
// the compiler's code refines a reciprocal, v_div_fmas undoes the scaling, and v_div_fixup deals with zeros,
// infinities and NaNs.
#include "shader/isa/floats.h"
#include "shader/isa/vector_alu.h"

namespace vgpu {
namespace {

template <class T>
struct Scaling;

template <>
struct Scaling<f32> {
  using Wider = f64;
  static constexpr f32 kFactor = 0x1p64f;
  static constexpr int kHugeQuotient = 96;
  static constexpr int kTinyNumerator = 23;
};

template <>
struct Scaling<f64> {
  using Wider = __float128;
  static constexpr f64 kFactor = 0x1p128;
  static constexpr int kHugeQuotient = 768;
  static constexpr int kTinyNumerator = 53;
};

// `value` is one of the other two. The flag says that only one of them is scaled, and so the quotient is.
template <class T>
Flagged<T> scale(T value, T denominator, T numerator) {
  constexpr T kFactor = Scaling<T>::kFactor;
  constexpr T kSmallest = std::numeric_limits<T>::min();
  if (numerator == 0 || denominator == 0) return {std::numeric_limits<T>::quiet_NaN(), false};
  if (biasedExponent(numerator) - biasedExponent(denominator) >= Scaling<T>::kHugeQuotient) {
    return {value == denominator ? value * kFactor : value, true};
  }
  if (biasedExponent(denominator) == 0) return {value * kFactor, false};

  const bool tinyReciprocal = std::abs(denominator) > 1 / kSmallest;
  const bool tinyQuotient = std::abs(numerator) / kSmallest < std::abs(denominator);
  if (tinyReciprocal && tinyQuotient) return {value == denominator ? value / kFactor : value, true};
  if (tinyReciprocal) return {value / kFactor, false};
  if (tinyQuotient) return {value == numerator ? value * kFactor : value, true};
  return {biasedExponent(numerator) <= Scaling<T>::kTinyNumerator ? value * kFactor : value, false};
}

// `quotient` is the estimate so far, whose size tells which way it was scaled. Scaling comes before rounding.
template <class T>
T fmaAndUnscale(T residual, T reciprocal, T quotient, bool scaled) {
  if (!scaled) return std::fma(residual, reciprocal, quotient);
  using Wider = typename Scaling<T>::Wider;
  const T factor =
      biasedExponent(quotient) > FloatFormat<T>::kBias ? Scaling<T>::kFactor : 1 / Scaling<T>::kFactor;
  return static_cast<T>((Wider{residual} * reciprocal + quotient) * factor);
}

template <class T>
T fixUp(T quotient, T denominator, T numerator) {
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  constexpr int kUnderflow = -(FloatFormat<T>::kBias + FloatFormat<T>::kFractionBits);
  if (std::isnan(numerator)) return quieted(numerator);
  if (std::isnan(denominator)) return quieted(denominator);
  const bool infinite = denominator == 0 || std::isinf(numerator);
  const bool zero = numerator == 0 || std::isinf(denominator);
  if (infinite && zero) return -std::numeric_limits<T>::quiet_NaN();

  T magnitude = std::isfinite(quotient) ? std::abs(quotient) : kInfinity;
  if (infinite)
    magnitude = kInfinity;
  else if (zero || biasedExponent(numerator) - biasedExponent(denominator) < kUnderflow)
    magnitude = 0;
  return std::signbit(numerator) != std::signbit(denominator) ? -magnitude : magnitude;
}

template <class T>
void addSteps(Table& table, std::string_view type) {
  table.add("v_div_scale_*", type, lanewise([](T a, T b, T c) { return scale(a, b, c); }));
  table.add("v_div_fmas_*", type, lanewise([](T a, T b, T c, Flag scaled) {
                                    return fmaAndUnscale(a, b, c, scaled.set);
                                  }).with(kReadsVcc));
  table.add("v_div_fixup_*", type, lanewise([](T a, T b, T c) { return fixUp(a, b, c); }));
}

}  // namespace

void addDivision(Table& table) {
  addSteps<f32>(table, "f32");
  addSteps<f64>(table, "f64");
  const Definition halfFixUp = onHalves(*table.find("v_div_fixup_f32"));
  table.add("v_div_fixup_f16", halfFixUp.with(kKeepsOtherHalf));
  table.add("v_div_fixup_legacy_f16", halfFixUp);
}

}  // namespace vgpu
