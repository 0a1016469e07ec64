// Vector comparisons. One loop serves every predicate of a type, which is the set of outcomes it accepts.
#include "shader/isa/vector_alu.h"

namespace vgpu {
namespace {

constexpr u32 kLess = 1;
constexpr u32 kEqual = 2;
constexpr u32 kGreater = 4;
constexpr u32 kUnordered = 8;

// Both are indexed by the set of outcomes.
constexpr const char* kIntegerPredicates[] = {"f", "lt", "eq", "le", "gt", "ne", "ge", "t"};
constexpr const char* kFloatPredicates[] = {"f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
                                            "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};

template <class T>
Definition comparison() {
  return lanewise([](T a, T b, Parameter accepted) {
    const u32 outcome = a < b                            ? kLess
                        : a == b                         ? kEqual
                        : a > b || std::is_integral_v<T> ? kGreater
                                                         : kUnordered;
    return (outcome & accepted.value) != 0;
  });
}

// Works on the bits, since no float mode applies.
template <class Bits, u32 FractionBits>
Definition classTest() {
  return lanewise([](Bits value, u32 classes) {
    constexpr Bits kSign = Bits{1} << (sizeof(Bits) * 8 - 1);
    constexpr Bits kSmallestNormal = Bits{1} << FractionBits;
    constexpr Bits kInfinity = kSign - kSmallestNormal;
    const Bits magnitude = value & ~kSign;
    const u32 rank = (magnitude > 0) + (magnitude >= kSmallestNormal) + (magnitude == kInfinity);
    const u32 nanClass = magnitude >> (FractionBits - 1) & 1;
    const u32 numberClass = value & kSign ? 5 - rank : 6 + rank;
    return (classes >> (magnitude > kInfinity ? nanClass : numberClass) & 1) != 0;
  });
}

void addBothForms(Table& table, std::string_view predicate, std::string_view type,
                  const Definition& definition) {
  table.add("v_cmp_*_*", predicate, type, definition);
  table.add("v_cmpx_*_*", predicate, type,
            definition.with(target().has(kRdna3Instructions) ? kWritesOnlyExec : kWritesExec));
}

template <size_t Count>
void addPredicates(Table& table, const char* const (&names)[Count], std::string_view type,
                   const Definition& loop) {
  for (u32 outcomes = 0; outcomes < Count; outcomes++) {
    addBothForms(table, names[outcomes], type, loop.withParameter(outcomes));
  }
}

}  // namespace

void addVectorCompares(Table& table) {
  addPredicates(table, kIntegerPredicates, "u16", comparison<u16>());
  addPredicates(table, kIntegerPredicates, "i16", comparison<i16>());
  addPredicates(table, kIntegerPredicates, "u32", comparison<u32>());
  addPredicates(table, kIntegerPredicates, "i32", comparison<i32>());
  addPredicates(table, kIntegerPredicates, "u64", comparison<u64>());
  addPredicates(table, kIntegerPredicates, "i64", comparison<i64>());
  addPredicates(table, kFloatPredicates, "f16", onHalves(comparison<f32>()));
  addPredicates(table, kFloatPredicates, "f32", comparison<f32>());
  addPredicates(table, kFloatPredicates, "f64", comparison<f64>());
  addBothForms(table, "class", "f16", classTest<u16, 10>().with(kFloatBits));
  addBothForms(table, "class", "f32", classTest<u32, 23>().with(kFloatBits));
  addBothForms(table, "class", "f64", classTest<u64, 52>().with(kFloatBits));
}

}  // namespace vgpu
