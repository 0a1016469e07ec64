// What the vector arithmetic families share. Each instruction compiles to a single loop over the lanes;
// operand kinds, modifiers, EXEC and the float modes are dealt with around it, by code common to all.
#pragma once

#include <utility>

#include "shader/isa/operation.h"

namespace vgpu {

void decodeVector(Instruction& instruction, Assembly& assembly);
// For an instruction with no modifiers, which decodeVector replaces by the next one where there are some.
void executePlainVector(Wave& wave, const Instruction& instruction);
void executeVector(Wave& wave, const Instruction& instruction);

// As the last source: the definition's parameter.
struct Parameter {
  u32 value;
};
template <>
constexpr Type typeOf<Parameter>() {
  return Type::None;
}

template <class T>
[[gnu::always_inline]] inline T readLane(const u32* source, u32 lane, [[maybe_unused]] u32 parameter) {
  if constexpr (std::is_same_v<T, LaneNumber>)
    return {lane};
  else if constexpr (std::is_same_v<T, Parameter>)
    return {parameter};
  else if constexpr (std::is_same_v<T, Flag>)
    return {source[lane] != 0};
  else if constexpr (sizeof(T) == 8)
    return bitCast<T>(readPair(source, lane));
  else if constexpr (sizeof(T) == 4)
    return bitCast<T>(source[lane]);
  else
    return static_cast<T>(source[lane]);
}

template <class T>
[[gnu::always_inline]] inline void writeLane(u32* result, u32 lane, T value) {
  if constexpr (sizeof(T) == 8)
    writePair(result, lane, bitCast<u64>(value));
  else if constexpr (sizeof(T) == 4)
    result[lane] = bitCast<u32>(value);
  else
    result[lane] = bitCast<u16>(value);
}

template <class Lambda, class Result, class... Sources>
struct LaneLoopOf {
  template <size_t... N>
  [[gnu::always_inline]] static void run(const LaneArguments in, std::index_sequence<N...>) {
    using Traits = ResultTraits<Result>;
    const u32 lanes = in.laneCount;
    VGPU_INDEPENDENT_LANES
    for (u32 lane = 0; lane < lanes; lane++) {
      // Not const, which would keep GCC from taking it apart.
      Result result = revive<Lambda>()(readLane<Sources>(in.sources[N], lane, in.parameter)...);
      if constexpr (Traits::kType != Type::None) writeLane(in.result, lane, Traits::value(result));
      if constexpr (Traits::kHasFlag) in.flags[lane] = Traits::flag(result) ? ~0u : 0;
    }
  }
  [[gnu::flatten]] static void loop(const LaneArguments& in) {
    run(in, std::index_sequence_for<Sources...>{});
  }
};

Definition vectorDefinition(const Signature& signature, LaneLoop loop);

template <class Lambda, class Result, class... Sources>
Definition lanewise(Result (Lambda::*)(Sources...) const) {
  static constexpr Signature kSignature = signatureOf<Result, Sources...>();
  return vectorDefinition(kSignature, LaneLoopOf<Lambda, Result, Sources...>::loop);
}

template <class Lambda>
Definition lanewise(Lambda) {
  return lanewise(&Lambda::operator());
}

// The same operation on halves, which are widened before it and rounded after it. That rounds as if once,
// for any single basic operation.
Definition onHalves(Definition single);

// `wrapping`, which does as `saturating` when the instruction says `clamp`.
Definition withSaturation(Definition wrapping, const Definition& saturating);

}  // namespace vgpu
