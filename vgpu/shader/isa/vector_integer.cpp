// Vector integer arithmetic, logic and moves.
#include "shader/isa/bits.h"
#include "shader/isa/vector_alu.h"

namespace vgpu {
namespace {

u32 low24(u32 value) { return value & 0xffffff; }
i32 signed24(u32 value) { return static_cast<i32>(value << 8) >> 8; }

// The carry is worked out from the top bits: `sum < a` would become the host's carry flag, which is scalar.
template <class T>
Flagged<T> addWithCarry(T a, T b, bool carry = false) {
  const T sum = a + b + carry;
  return {sum, static_cast<std::make_signed_t<T>>((a & b) | ((a | b) & ~sum)) < 0};
}

Flagged<u32> subtractWithBorrow(u32 a, u32 b, bool borrow = false) {
  const u32 difference = a - b - borrow;
  return {difference, static_cast<i32>((~a & b) | ((~a | b) & difference)) < 0};
}

u32 permuteBytes(u32 high, u32 low, u32 selectors) {
  const u64 bytes = u64{high} << 32 | low;
  u32 result = 0;
  for (u32 shift = 0; shift < 32; shift += 8) {
    const u8 selector = selectors >> shift;
    u8 byte = selector == 12 ? 0 : 0xff;
    if (selector < 8)
      byte = bytes >> 8 * selector;
    else if (selector < 12)
      byte = bytes >> (16 * (selector - 8) + 15) & 1 ? 0xff : 0;
    result |= u32{byte} << shift;
  }
  return result;
}

// The sum of combine(a's element, b's element), over elements of `Width` bits that are signed as T is.
template <u32 Width, class T, class Combine>
i64 sumOverElements(T a, T b, Combine combine) {
  i64 sum = 0;
  for (u32 at = 0; at < 32; at += Width)
    sum += combine(i64{extractBits(a, at, Width)}, i64{extractBits(b, at, Width)});
  return sum;
}

template <u32 Width, class T>
Definition dotProduct() {
  static constexpr auto kProduct = [](i64 a, i64 b) { return a * b; };
  return withSaturation(
      lanewise([](T a, T b, T c) { return static_cast<T>(sumOverElements<Width>(a, b, kProduct) + c); }),
      lanewise([](T a, T b, T c) { return saturate<T>(sumOverElements<Width>(a, b, kProduct) + c); }));
}

template <u32 Width>
Definition sumOfDifferences() {
  return lanewise([](u32 a, u32 b, u32 c) -> u32 {
    return sumOverElements<Width>(a, b, [](i64 x, i64 y) { return std::abs(x - y); }) + c;
  });
}

void addMovesAndLogic(Table& table) {
  const Definition move = lanewise([](u32 a) { return a; });
  for (const char* name : {"v_mov_b32", "v_accvgpr_read_b32", "v_accvgpr_write_b32", "v_accvgpr_mov_b32"}) {
    table.add(name, move);
  }
  table.add("v_nop", {Unit::VectorAlu, decodeNothing, executeNothing});
  table.add("v_cndmask_b32", lanewise([](u32 a, u32 b, Flag second) { return second.set ? b : a; }));
  table.add("v_not_b32", lanewise([](u32 a) { return ~a; }));
  table.add("v_and_b32", lanewise([](u32 a, u32 b) { return a & b; }));
  table.add("v_or_b32", lanewise([](u32 a, u32 b) { return a | b; }));
  table.add("v_xor_b32", lanewise([](u32 a, u32 b) { return a ^ b; }));
  table.add("v_xnor_b32", lanewise([](u32 a, u32 b) { return ~(a ^ b); }));
  table.add("v_or3_b32", lanewise([](u32 a, u32 b, u32 c) { return a | b | c; }));
  table.add("v_and_or_b32", lanewise([](u32 a, u32 b, u32 c) { return (a & b) | c; }));
}

void addBitOperations(Table& table) {
  table.add("v_lshl_or_b32", lanewise([](u32 a, u32 n, u32 c) { return a << (n & 31) | c; }));
  table.add("v_bfe_u32",
            lanewise([](u32 a, u32 at, u32 width) { return extractBits(a, at & 31, width & 31); }));
  table.add("v_bfe_i32",
            lanewise([](i32 a, u32 at, u32 width) { return extractBits(a, at & 31, width & 31); }));
  table.add("v_bfi_b32", lanewise([](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); }));
  table.add("v_bfm_b32", lanewise([](u32 width, u32 at) { return ((1u << (width & 31)) - 1) << (at & 31); }));
  table.add("v_bfrev_b32", lanewise([](u32 a) { return reverseBits(a); }));
  table.add("v_alignbit_b32",
            lanewise([](u32 a, u32 b, u32 n) { return a << 1 << (~n & 31) | b >> (n & 31); }));
  table.add("v_alignbyte_b32",
            lanewise([](u32 a, u32 b, u32 n) -> u32 { return (u64{a} << 32 | b) >> 8 * (n & 3); }));
  table.add("v_perm_b32",
            lanewise([](u32 a, u32 b, u32 selectors) { return permuteBytes(a, b, selectors); }));
  table.add("v_bcnt_u32_b32", lanewise([](u32 a, u32 b) { return countOnes(a) + b; }));
  table.add("v_ffbl_b32", lanewise([](u32 a) { return lowestOne(a); }));
  table.add("v_ffbh_u32", lanewise([](u32 a) { return zerosAboveHighestOne(a); }));
  table.add("v_ffbh_i32", lanewise([](i32 a) { return leadingSignBits(a); }));
  table.add("v_mbcnt_lo_u32_b32", lanewise([](u32 mask, u32 b, LaneNumber lane) {
              return countOnes(lane.value < 32 ? mask & ~(~0u << (lane.value & 31)) : mask) + b;
            }));
  table.add("v_mbcnt_hi_u32_b32", lanewise([](u32 mask, u32 b, LaneNumber lane) {
              return countOnes(lane.value < 32 ? 0 : mask & ~(~0u << (lane.value & 31))) + b;
            }));
}

// A 16-bit instruction has a packed twin.
template <class T>
void addWithTwin(Table& table, std::string_view name, std::string_view type, const Definition& definition) {
  table.add("v_*_*", name, type, definition);
  if (sizeof(T) == 2) table.add("v_pk_*_*", name, type, definition.with(kPacked));
}

template <class T>
void addShifts(Table& table, std::string_view bits, std::string_view signedBits) {
  using Signed = std::make_signed_t<T>;
  using Count = std::conditional_t<sizeof(T) == 2, u16, u32>;
  addWithTwin<T>(table, "lshlrev", bits, lanewise([](Count n, T a) -> T { return a << n % kBits<T>; }));
  addWithTwin<T>(table, "lshrrev", bits, lanewise([](Count n, T a) -> T { return a >> n % kBits<T>; }));
  addWithTwin<T>(table, "ashrrev", signedBits,
                 lanewise([](Count n, Signed a) -> Signed { return a >> n % kBits<T>; }));
}

template <class T>
void addOrdering(Table& table, std::string_view type) {
  const u32 traits = sizeof(T) == 2 ? u32{kKeepsOtherHalf} : 0;
  addWithTwin<T>(table, "min", type, lanewise([](T a, T b) { return std::min(a, b); }));
  addWithTwin<T>(table, "max", type, lanewise([](T a, T b) { return std::max(a, b); }));
  table.add("v_min3_*", type,
            lanewise([](T a, T b, T c) { return std::min(std::min(a, b), c); }).with(traits));
  table.add("v_max3_*", type,
            lanewise([](T a, T b, T c) { return std::max(std::max(a, b), c); }).with(traits));
  table.add("v_med3_*", type, lanewise([](T a, T b, T c) {
                                return std::max(std::min(a, b), std::min(std::max(a, b), c));
                              }).with(traits));
}

template <class T>
void addSums(Table& table, std::string_view type) {
  using Unsigned = std::make_unsigned_t<T>;
  const Definition sum = withSaturation(lanewise([](Unsigned a, Unsigned b) -> Unsigned { return a + b; }),
                                        lanewise([](T a, T b) { return saturate<T>(i64{a} + b); }));
  const Definition difference =
      withSaturation(lanewise([](Unsigned a, Unsigned b) -> Unsigned { return a - b; }),
                     lanewise([](T a, T b) { return saturate<T>(i64{a} - b); }));
  for (const auto& [name, definition] : {std::pair{"add", &sum}, {"sub", &difference}}) {
    table.add("v_*_*", name, type, definition->with(std::is_same_v<T, i16> ? u32{kKeepsOtherHalf} : 0));
    if (sizeof(T) == 2) table.add("v_pk_*_*", name, type, definition->with(kPacked));
  }
  if constexpr (std::is_unsigned_v<T>) {
    table.add("v_subrev_*", type,
              withSaturation(lanewise([](T a, T b) -> T { return b - a; }),
                             lanewise([](T a, T b) { return saturate<T>(i64{b} - a); })));
  }
}

void addCarries(Table& table) {
  table.add("v_add_co_u32", lanewise([](u32 a, u32 b) { return addWithCarry(a, b); }));
  table.add("v_sub_co_u32", lanewise([](u32 a, u32 b) { return subtractWithBorrow(a, b); }));
  table.add("v_subrev_co_u32", lanewise([](u32 a, u32 b) { return subtractWithBorrow(b, a); }));
  table.add("v_addc_co_u32", lanewise([](u32 a, u32 b, Flag c) { return addWithCarry(a, b, c.set); }));
  table.add("v_subb_co_u32", lanewise([](u32 a, u32 b, Flag c) { return subtractWithBorrow(a, b, c.set); }));
  table.add("v_subbrev_co_u32",
            lanewise([](u32 a, u32 b, Flag c) { return subtractWithBorrow(b, a, c.set); }));
  table.add("v_mad_u64_u32", lanewise([](u32 a, u32 b, u64 c) { return addWithCarry(u64{a} * b, c); }));
  // The flag is bit 64 of the exact sum.
  table.add("v_mad_i64_i32", lanewise([](i32 a, i32 b, i64 c) {
              const u64 product = i64{a} * b;
              const auto [sum, carry] = addWithCarry<u64>(product, c);
              return Flagged{sum, carry != (static_cast<i64>(product ^ c) < 0)};
            }));
}

template <class T>
void addShortMultiplyAdd(Table& table, std::string_view type, std::string_view wideType) {
  const Definition mad = withSaturation(lanewise([](u16 a, u16 b, u16 c) -> u16 { return u32{a} * b + c; }),
                                        lanewise([](T a, T b, T c) { return saturate<T>(i64{a} * b + c); }));
  table.add("v_mad_*", type, mad.with(kKeepsOtherHalf));
  table.add("v_mad_legacy_*", type, mad);
  table.add("v_pk_mad_*", type, mad.with(kPacked));
  table.add("v_mad_*_*", wideType, type,
            lanewise([](T a, T b, u32 c) { return static_cast<u32>(a) * static_cast<u32>(b) + c; }));
}

void addProducts(Table& table) {
  addWithTwin<u16>(table, "mul_lo", "u16", lanewise([](u16 a, u16 b) -> u16 { return u32{a} * b; }));
  addShortMultiplyAdd<u16>(table, "u16", "u32");
  addShortMultiplyAdd<i16>(table, "i16", "i32");
  table.add("v_mul_lo_u32", lanewise([](u32 a, u32 b) { return a * b; }));
  table.add("v_mul_hi_u32", lanewise([](u32 a, u32 b) -> u32 { return u64{a} * b >> 32; }));
  table.add("v_mul_hi_i32", lanewise([](i32 a, i32 b) -> i32 { return i64{a} * b >> 32; }));
  table.add("v_mul_u32_u24", lanewise([](u32 a, u32 b) { return low24(a) * low24(b); }));
  table.add("v_mul_i32_i24",
            lanewise([](u32 a, u32 b) { return static_cast<u32>(signed24(a)) * signed24(b); }));
  table.add("v_mul_hi_u32_u24", lanewise([](u32 a, u32 b) -> u32 { return u64{low24(a)} * low24(b) >> 32; }));
  table.add("v_mul_hi_i32_i24",
            lanewise([](u32 a, u32 b) -> i32 { return i64{signed24(a)} * signed24(b) >> 32; }));
  table.add("v_mad_u32_u24", lanewise([](u32 a, u32 b, u32 c) { return low24(a) * low24(b) + c; }));
  table.add("v_mad_i32_i24",
            lanewise([](u32 a, u32 b, u32 c) { return static_cast<u32>(signed24(a)) * signed24(b) + c; }));
}

void addCombinations(Table& table) {
  table.add("v_add3_u32", lanewise([](u32 a, u32 b, u32 c) { return a + b + c; }));
  table.add("v_xad_u32", lanewise([](u32 a, u32 b, u32 c) { return (a ^ b) + c; }));
  table.add("v_lshl_add_u32", lanewise([](u32 a, u32 n, u32 c) { return (a << (n & 31)) + c; }));
  table.add("v_add_lshl_u32", lanewise([](u32 a, u32 b, u32 n) { return (a + b) << (n & 31); }));
  table.add("v_sad_u8", sumOfDifferences<8>());
  table.add("v_sad_u16", sumOfDifferences<16>());
  table.add("v_sad_u32", sumOfDifferences<32>());
  table.add("v_dot2_u32_u16", dotProduct<16, u32>());
  table.add("v_dot4_u32_u8", dotProduct<8, u32>());
  table.add("v_dot8_u32_u4", dotProduct<4, u32>());
  const std::tuple<const char*, const char*, Definition> signedProducts[] = {
      {"2", "i16", dotProduct<16, i32>()},
      {"4", "i8", dotProduct<8, i32>()},
      {"8", "i4", dotProduct<4, i32>()}};
  for (const auto& [count, type, definition] : signedProducts) {
    table.add("v_dot*_i32_*", count, type, definition);
    table.add("v_dot*c_i32_*", count, type, definition.with(kAccumulates));
  }
}

}  // namespace

void addVectorIntegers(Table& table) {
  addMovesAndLogic(table);
  addBitOperations(table);
  addShifts<u16>(table, "b16", "i16");
  addShifts<u32>(table, "b32", "i32");
  addShifts<u64>(table, "b64", "i64");
  addOrdering<u16>(table, "u16");
  addOrdering<i16>(table, "i16");
  addOrdering<u32>(table, "u32");
  addOrdering<i32>(table, "i32");
  addSums<u16>(table, "u16");
  addSums<i16>(table, "i16");
  addSums<u32>(table, "u32");
  addSums<i32>(table, "i32");
  addCarries(table);
  addProducts(table);
  addCombinations(table);
  if (!target().has(kCdna3Instructions)) return;
  table.add("v_mov_b64", lanewise([](u64 a) { return a; }));
  table.add("v_lshl_add_u64", lanewise([](u64 a, u32 n, u64 c) { return (a << (n & 7)) + c; }));
}

}  // namespace vgpu
