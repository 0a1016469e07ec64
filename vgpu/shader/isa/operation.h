// An arithmetic instruction is written as a lambda for one lane, whose types say how it reads and writes.
#pragma once

#include <type_traits>

#include "shader/isa/table.h"

namespace vgpu {

// As a source: SCC, or this lane's bit of a mask.
struct Flag {
  bool set;
};

// As the last source: the number of the lane, which takes no operand.
struct LaneNumber {
  u32 value;
};

// A result that comes with SCC or a carry. A plain `bool` is such a flag alone.
template <class T>
struct Flagged {
  T value;
  bool flag;
};
template <class T>
Flagged(T, bool) -> Flagged<T>;

template <class T>
constexpr Type typeOf() {
  if (std::is_same_v<T, bool> || std::is_same_v<T, LaneNumber>) return Type::None;
  if (std::is_same_v<T, Flag>) return Type::Mask;
  if (std::is_same_v<T, f32>) return Type::F32;
  if (std::is_same_v<T, f64>) return Type::F64;
  if (std::is_same_v<T, i64>) return Type::I64;
  return sizeof(T) == 8 ? Type::B64 : sizeof(T) == 2 ? Type::B16 : Type::B32;
}

template <class T>
struct ResultTraits {
  static constexpr Type kType = typeOf<T>();
  static constexpr bool kHasFlag = std::is_same_v<T, bool>;
  static T value(T result) { return result; }
  static bool flag(T result) { return result; }
};

template <class T>
struct ResultTraits<Flagged<T>> {
  static constexpr Type kType = typeOf<T>();
  static constexpr bool kHasFlag = true;
  static T value(Flagged<T> result) { return result.value; }
  static bool flag(Flagged<T> result) { return result.flag; }
};

template <class Result, class... Sources>
constexpr Signature signatureOf() {
  return {ResultTraits<Result>::kType,
          ResultTraits<Result>::kHasFlag,
          (0 + ... + (typeOf<Sources>() != Type::None)),
          {typeOf<Sources>()...}};
}

// C++17 cannot default-construct a lambda, even one without captures. It has no state, so any bytes do.
template <class Lambda>
Lambda revive() {
  static_assert(std::is_empty_v<Lambda>);
  const char nothing = 0;
  return reinterpret_cast<const Lambda&>(nothing);
}

}  // namespace vgpu
