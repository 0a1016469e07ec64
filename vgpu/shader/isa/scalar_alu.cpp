// Scalar arithmetic, logic and comparisons. A flag among the sources or in the result is SCC.
#include <utility>

#include "shader/isa/bits.h"
#include "shader/isa/operation.h"

namespace vgpu {
namespace {

void decodeScalar(Instruction& instruction, Assembly& assembly) {
  const Definition& definition = *instruction.definition;
  const Signature& signature = definition.signature;
  if (signature.result != Type::None) instruction.destination = assembly.takeOperand(signature.result);
  for (u32 n = 0; n < signature.sourceCount; n++) {
    if (signature.sources[n] == Type::Mask) continue;
    const bool isDestination = definition.traits & kAccumulates && n + 1 == signature.sourceCount;
    instruction.sources[n] =
        isDestination ? instruction.destination : assembly.takeOperand(signature.sources[n]);
  }
}

template <class T>
T readScalar(const Wave& wave, const Operand& operand) {
  if constexpr (std::is_same_v<T, Flag>)
    return {wave.scc};
  else if constexpr (sizeof(T) == 8)
    return wave.doubleWord(operand);
  else
    return static_cast<T>(wave.word(operand));
}

template <class Lambda, class Result, class... Sources>
struct ScalarOperation {
  template <size_t... N>
  static Result compute(const Wave& wave, const Instruction& instruction, std::index_sequence<N...>) {
    return revive<Lambda>()(readScalar<Sources>(wave, instruction.sources[N])...);
  }

  static void execute(Wave& wave, const Instruction& instruction) {
    using Traits = ResultTraits<Result>;
    const Result result = compute(wave, instruction, std::index_sequence_for<Sources...>{});
    if constexpr (isWide(Traits::kType))
      wave.setPair(instruction.destination.index, Traits::value(result));
    else if constexpr (Traits::kType != Type::None)
      wave.s[instruction.destination.index] = Traits::value(result);
    if constexpr (Traits::kHasFlag) wave.scc = Traits::flag(result);
  }
};

template <class Lambda, class Result, class... Sources>
Definition scalar(Result (Lambda::*)(Sources...) const) {
  return {Unit::ScalarAlu, decodeScalar, ScalarOperation<Lambda, Result, Sources...>::execute, 0,
          signatureOf<Result, Sources...>()};
}

template <class Lambda>
Definition scalar(Lambda) {
  return scalar(&Lambda::operator());
}

template <class T>
Flagged<T> flagNonZero(T value) {
  return {value, value != 0};
}

Flagged<u32> flagCarry(u64 exact) { return {static_cast<u32>(exact), exact >> 32 != 0}; }

Flagged<i32> flagOverflow(i64 exact) { return {static_cast<i32>(exact), exact != static_cast<i32>(exact)}; }

u32 magnitude(i32 value) { return value < 0 ? -static_cast<u32>(value) : value; }

template <class T, class Logic>
void executeSaveExec(Wave& wave, const Instruction& instruction) {
  const T old = wave.pair(kExec);
  const T changed = revive<Logic>()(wave.doubleWord(instruction.sources[0]), old);
  memcpy(&wave.s[instruction.destination.index], &old, sizeof old);
  memcpy(&wave.s[kExec], &changed, sizeof changed);
  wave.scc = changed != 0;
}

template <class Logic>
void addSaveExec(Table& table, std::string_view name, Logic) {
  table.add("s_*_saveexec_b64", name,
            {Unit::ScalarAlu, decodeScalar, executeSaveExec<u64, Logic>, 0, signatureOf<u64, u64>()});
  if (target().waveSize == kLanes) return;
  table.add("s_*_saveexec_b32", name,
            {Unit::ScalarAlu, decodeScalar, executeSaveExec<u32, Logic>, 0, signatureOf<u32, u32>()});
}

template <class Logic>
void addLogic(Table& table, std::string_view name, Logic logic) {
  table.add("s_*_b32", name, scalar([](u32 a, u32 b) { return flagNonZero<u32>(revive<Logic>()(a, b)); }));
  table.add("s_*_b64", name, scalar([](u64 a, u64 b) { return flagNonZero<u64>(revive<Logic>()(a, b)); }));
  addSaveExec(table, name, logic);
}

void addAllLogic(Table& table) {
  addLogic(table, "and", [](u64 a, u64 b) { return a & b; });
  addLogic(table, "or", [](u64 a, u64 b) { return a | b; });
  addLogic(table, "xor", [](u64 a, u64 b) { return a ^ b; });
  addLogic(table, "andn2", [](u64 a, u64 b) { return a & ~b; });
  addLogic(table, "orn2", [](u64 a, u64 b) { return a | ~b; });
  addLogic(table, "nand", [](u64 a, u64 b) { return ~(a & b); });
  addLogic(table, "nor", [](u64 a, u64 b) { return ~(a | b); });
  addLogic(table, "xnor", [](u64 a, u64 b) { return ~(a ^ b); });
  addSaveExec(table, "andn1", [](u64 a, u64 b) { return ~a & b; });
  addSaveExec(table, "orn1", [](u64 a, u64 b) { return ~a | b; });
}

template <class T>
void addBitOperations(Table& table, std::string_view bits) {
  using Signed = std::make_signed_t<T>;
  constexpr u32 kWidth = kBits<T>;
  table.add("s_mov_b*", bits, scalar([](T a) { return a; }));
  table.add("s_cmov_b*", bits,
            scalar([](T a, Flag scc, T old) { return scc.set ? a : old; }).with(kAccumulates));
  table.add("s_cselect_b*", bits, scalar([](T a, T b, Flag scc) { return scc.set ? a : b; }));
  table.add("s_not_b*", bits, scalar([](T a) { return flagNonZero<T>(~a); }));
  table.add("s_lshl_b*", bits, scalar([](T a, u32 n) { return flagNonZero(a << n % kWidth); }));
  table.add("s_lshr_b*", bits, scalar([](T a, u32 n) { return flagNonZero(a >> n % kWidth); }));
  table.add("s_ashr_i*", bits, scalar([](Signed a, u32 n) { return flagNonZero(a >> n % kWidth); }));
  table.add("s_bfm_b*", bits,
            scalar([](u32 n, u32 at) { return ((T{1} << n % kWidth) - 1) << at % kWidth; }));
  table.add("s_bfe_u*", bits,
            scalar([](T a, u32 b) { return flagNonZero(extractBits(a, b % kWidth, b >> 16 & 127)); }));
  table.add("s_bfe_i*", bits,
            scalar([](Signed a, u32 b) { return flagNonZero(extractBits(a, b % kWidth, b >> 16 & 127)); }));
  table.add("s_bcnt0_i32_b*", bits, scalar([](T a) { return flagNonZero(__builtin_popcountll(T{~a})); }));
  table.add("s_bcnt1_i32_b*", bits, scalar([](T a) { return flagNonZero(__builtin_popcountll(a)); }));
  table.add("s_ff0_i32_b*", bits, scalar([](T a) { return lowestOne<T>(~a); }));
  table.add("s_ff1_i32_b*", bits, scalar([](T a) { return lowestOne(a); }));
  table.add("s_flbit_i32_b*", bits, scalar([](T a) { return zerosAboveHighestOne(a); }));
  table.add("s_bitcmp0_b*", bits, scalar([](T a, u32 n) { return (a >> n % kWidth & 1) == 0; }));
  table.add("s_bitcmp1_b*", bits, scalar([](T a, u32 n) { return (a >> n % kWidth & 1) == 1; }));
  table.add("s_bitset0_b*", bits,
            scalar([](u32 n, T old) { return old & ~(T{1} << n % kWidth); }).with(kAccumulates));
  table.add("s_bitset1_b*", bits,
            scalar([](u32 n, T old) { return old | T{1} << n % kWidth; }).with(kAccumulates));
}

void addOtherBitOperations(Table& table) {
  table.add("s_flbit_i32", scalar([](i32 a) { return leadingSignBits(a); }));
  table.add("s_flbit_i32_i64", scalar([](i64 a) { return leadingSignBits(a); }));
  table.add("s_brev_b32", scalar([](u32 a) { return reverseBits(a); }));
  table.add("s_brev_b64", scalar([](u64 a) { return u64{reverseBits(a)} << 32 | reverseBits(a >> 32); }));
  table.add("s_sext_i32_i8", scalar([](i8 a) { return i32{a}; }));
  table.add("s_sext_i32_i16", scalar([](i16 a) { return i32{a}; }));
  table.add("s_pack_ll_b32_b16", scalar([](u32 a, u32 b) { return (a & 0xffff) | b << 16; }));
  table.add("s_pack_lh_b32_b16", scalar([](u32 a, u32 b) { return (a & 0xffff) | (b & 0xffff0000); }));
  table.add("s_pack_hh_b32_b16", scalar([](u32 a, u32 b) { return a >> 16 | (b & 0xffff0000); }));
  if (!target().has(kRdna3Instructions)) return;
  table.add("s_pack_hl_b32_b16", scalar([](u32 a, u32 b) { return a >> 16 | b << 16; }));
}

void addArithmetic(Table& table) {
  table.add("s_add_u32", scalar([](u32 a, u32 b) { return flagCarry(u64{a} + b); }));
  table.add("s_sub_u32", scalar([](u32 a, u32 b) { return flagCarry(u64{a} - b); }));
  table.add("s_addc_u32", scalar([](u32 a, u32 b, Flag scc) { return flagCarry(u64{a} + b + scc.set); }));
  table.add("s_subb_u32", scalar([](u32 a, u32 b, Flag scc) { return flagCarry(u64{a} - b - scc.set); }));
  table.add("s_add_i32", scalar([](i32 a, i32 b) { return flagOverflow(i64{a} + b); }));
  table.add("s_sub_i32", scalar([](i32 a, i32 b) { return flagOverflow(i64{a} - b); }));
  table.add("s_lshl1_add_u32", scalar([](u32 a, u32 b) { return flagCarry((u64{a} << 1) + b); }));
  table.add("s_lshl2_add_u32", scalar([](u32 a, u32 b) { return flagCarry((u64{a} << 2) + b); }));
  table.add("s_lshl3_add_u32", scalar([](u32 a, u32 b) { return flagCarry((u64{a} << 3) + b); }));
  table.add("s_lshl4_add_u32", scalar([](u32 a, u32 b) { return flagCarry((u64{a} << 4) + b); }));
  table.add("s_mul_i32", scalar([](u32 a, u32 b) { return a * b; }));
  table.add("s_mul_hi_u32", scalar([](u32 a, u32 b) -> u32 { return u64{a} * b >> 32; }));
  table.add("s_mul_hi_i32", scalar([](i32 a, i32 b) -> i32 { return i64{a} * b >> 32; }));
  table.add("s_abs_i32", scalar([](i32 a) { return flagNonZero(magnitude(a)); }));
  table.add("s_absdiff_i32", scalar([](u32 a, u32 b) { return flagNonZero(magnitude(a - b)); }));
  table.add("s_movk_i32", scalar([](i16 k) { return i32{k}; }));
  table.add("s_cmovk_i32",
            scalar([](i16 k, Flag scc, i32 old) { return scc.set ? k : old; }).with(kAccumulates));
  table.add("s_addk_i32",
            scalar([](i16 k, i32 old) { return flagOverflow(i64{old} + k); }).with(kAccumulates));
  table.add("s_mulk_i32", scalar([](i16 k, u32 old) { return old * k; }).with(kAccumulates));
}

template <class A, class B>
void addComparisons(Table& table, std::string_view name) {
  table.add(name, "eq", scalar([](A a, B b) { return a == b; }));
  table.add(name, "lg", scalar([](A a, B b) { return a != b; }));
  if constexpr (sizeof(A) == 4) {
    table.add(name, "lt", scalar([](A a, B b) { return a < b; }));
    table.add(name, "le", scalar([](A a, B b) { return a <= b; }));
    table.add(name, "gt", scalar([](A a, B b) { return a > b; }));
    table.add(name, "ge", scalar([](A a, B b) { return a >= b; }));
  }
}

template <class T>
void addOrdering(Table& table, std::string_view type) {
  table.add("s_min_*", type, scalar([](T a, T b) { return Flagged{std::min(a, b), a < b}; }));
  table.add("s_max_*", type, scalar([](T a, T b) { return Flagged{std::max(a, b), a > b}; }));
}

}  // namespace

void addScalarAlu(Table& table) {
  addAllLogic(table);
  addBitOperations<u32>(table, "32");
  addBitOperations<u64>(table, "64");
  addOtherBitOperations(table);
  addArithmetic(table);
  addOrdering<u32>(table, "u32");
  addOrdering<i32>(table, "i32");
  addComparisons<u32, u32>(table, "s_cmp_*_u32");
  addComparisons<i32, i32>(table, "s_cmp_*_i32");
  addComparisons<u64, u64>(table, "s_cmp_*_u64");
  addComparisons<u32, u16>(table, "s_cmpk_*_u32");
  addComparisons<i32, i16>(table, "s_cmpk_*_i32");
}

}  // namespace vgpu
