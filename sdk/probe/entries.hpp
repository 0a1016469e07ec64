// Follows the source of a probe, whose function HIPX_FUNCTION names. It makes a way in for each shape of
// address in sdk/ts/formats/code/isa/accesses.ts. Each is compiled as a kernel, which has no calling
// convention to keep, and finds its inputs in v0 and up. Comments in the assembly tell hipx the function's
// parameters.
#pragma once

#include "channel.hpp"

namespace hipx::detail {

enum Shape {
  kNone,
  kGlobal,
  kBased,
  kFlat,
  kScalar,
  kLds,
  kLdsByLane,
  kScratch,
  kWaveScratch,
  kBuffer,
  kIndexedBuffer
};

// After these operands come the instruction's offset, and its size with its kind above that.
constexpr int kOperands[] = {0, 2, 3, 2, 3, 1, 1, 2, 2, 6, 7};
constexpr int kMostInputs = 32;
constexpr int kMostAccessInputs = 9;

// The range check is that of the descriptor's four words: a lane may reach fewer bytes than it asks for, or
// none.
template <bool HasIndex>
HIPX_INLINE void locateInBuffer(const uint32_t* in, uint32_t immediate, Access& access) {
  constexpr int64_t kUnlimited = int64_t{1} << 33;
  const auto bits = [](uint32_t word, int lowest, int count) { return word >> lowest & ((1U << count) - 1); };
  const uint32_t high = first(in[1]), flags = first(in[3]), scalarOffset = first(in[5]);
  const bool addsLane = bits(flags, 23, 1);
  const uint32_t index = (HasIndex ? in[6] : 0) + (addsLane ? lane() : 0);
  const uint64_t offset = uint64_t{in[4]} + immediate;
  uint32_t stride = bits(high, 16, 14);
#ifdef __GFX11__
  const bool isSwizzled = bits(high, 30, 2) != 0;
  const uint32_t records = addsLane || bits(flags, 12, 6) != 0 ? first(in[2]) : 0;
  const uint32_t check = bits(flags, 28, 2) == 3 && isSwizzled && stride != 0 ? 0 : bits(flags, 28, 2);
  const bool checksIndex = check <= 1 || records == 0;
  const int64_t limit = check == 0 ? stride : check == 3 ? int64_t{records} - scalarOffset : kUnlimited;
  const int64_t end = limit - (min(access.bytes, 4) - 1);
#else
  const bool isSwizzled = bits(high, 31, 1) != 0;
  const uint32_t records = addsLane || bits(flags, 15, 4) != 0 ? first(in[2]) : 0;
  if (addsLane) stride |= bits(flags, 15, 4) << 14;
  const bool checksIndex = HasIndex && stride != 0;
  const int64_t end = checksIndex || addsLane ? kUnlimited : int64_t{records} - scalarOffset;
#endif
  const int64_t room = checksIndex && index >= records ? 0 : end - static_cast<int64_t>(offset);
  access.bytes = room <= 0 ? 0 : static_cast<uint32_t>(min<int64_t>((room + 3) & -4, access.bytes));
  uint64_t within = uint64_t{index} * stride + offset;
  if (isSwizzled) {
    const uint32_t shift = 3 + bits(flags, 21, 2);
    within = ((uint64_t{index >> shift} * stride + (offset & ~uint64_t{3})) << shift) +
             bits(index, 0, shift) * 4 + offset % 4;
  }
  access.address = join(in[0], high & 0xffff) + scalarOffset + within;
}

template <Shape How>
HIPX_INLINE Access accessOf(const uint32_t* in) {
  if constexpr (How == kNone) return {};
  const uint32_t offset = in[kOperands[How]], form = in[kOperands[How] + 1];
  Access access{0, form & 0xffffff, static_cast<Kind>(form >> 24), Space::Global, How == kFlat};
  const int64_t signedOffset = static_cast<int32_t>(offset);
  if constexpr (How == kGlobal || How == kFlat) access.address = join(in[0], in[1]) + signedOffset;
  if constexpr (How == kBased) access.address = join(in[0], in[1]) + in[2] + signedOffset;
  // Above 48 bits, the descriptor of a scalar buffer load has other fields.
  if constexpr (How == kScalar)
    access.address = (join(in[0], in[1] & 0xffff) + in[2] + signedOffset) & ~uint64_t{3};
  if constexpr (How == kLds) access.address = in[0] + offset;
  if constexpr (How == kLdsByLane) access.address = (in[0] & 0xffff) + offset + 4 * lane();
  if constexpr (How == kScratch) access.address = in[0] + in[1] + offset;
  if constexpr (How == kWaveScratch) access.address = in[0] + in[1] / warpSize + offset;
  if constexpr (How == kLds || How == kLdsByLane) access.space = Space::Lds;
  if constexpr (How == kScratch || How == kWaveScratch) access.space = Space::Scratch;
  if constexpr (How == kBuffer || How == kIndexedBuffer)
    locateInBuffer<How == kIndexedBuffer>(in, offset, access);
  if constexpr (How == kFlat) {
    const auto* pointer = reinterpret_cast<const void*>(access.address);
    if (__builtin_amdgcn_is_shared(pointer)) access.space = Space::Lds;
    if (__builtin_amdgcn_is_private(pointer)) access.space = Space::Scratch;
    if (access.space != Space::Global) access.address &= 0xffffffff;
  }
  return access;
}

// As PARAMETER_KINDS in sdk/ts/gpu/instrument/probe-assembly.ts.
enum ParameterKind { kAccess, kStored, kChannel, kInteger, kFloat, kPointer };

template <class T>
struct Parameter {
  static_assert(
      kIsFloat<T> ? sizeof(T) >= 4 : __is_enum(T) || __is_integral(T),
      "a probe's parameter is a number, a pointer, a hipx::Access, a hipx::Stored or a hipx::Channel");
  static constexpr int kKind = kIsFloat<T> ? kFloat : kInteger, kWords = sizeof(T) > 4 ? 2 : 1;
  static HIPX_INLINE T read(const uint32_t* in, const Access&) {
    if constexpr (kWords == 2)
      return __builtin_bit_cast(T, join(in[0], in[1]));
    else if constexpr (kIsFloat<T>)
      return __builtin_bit_cast(T, in[0]);
    else
      return static_cast<T>(in[0]);
  }
};

template <class T>
struct Parameter<T*> {
  static constexpr int kKind = kPointer, kWords = 2;
  static HIPX_INLINE T* read(const uint32_t* in, const Access&) {
    return inGlobalMemory<T>(join(in[0], in[1]));
  }
};

template <>
struct Parameter<Access> {
  static constexpr int kKind = kAccess, kWords = 0;
  static HIPX_INLINE Access read(const uint32_t*, const Access& access) { return access; }
};

// The last word is 1 if the others are known, and has the shift of the first above that.
template <>
struct Parameter<Stored> {
  static constexpr int kKind = kStored, kWords = 5;
  static HIPX_INLINE Stored read(const uint32_t* in, const Access&) {
    return {{in[0] >> (in[4] >> 1), in[1], in[2], in[3]}, in[4] != 0};
  }
};

template <>
struct Parameter<Channel> {
  static constexpr int kKind = kChannel, kWords = 3;
  static HIPX_INLINE Channel read(const uint32_t* in, const Access&) { return {join(in[0], in[1]), in[2]}; }
};

template <class T>
struct Passing {
  using Value = T;
  static constexpr bool kIsWritten = false;
};
template <class T>
struct Passing<const T&> : Passing<T> {};
template <class T>
struct Passing<T&> : Passing<T> {
  static constexpr bool kIsWritten = Parameter<T>::kKind >= kInteger;
};

template <int Output>
HIPX_INLINE void putOut(uint32_t value) {
  asm volatile("HIPX_SETTLE\n v_mov_b32 HIPX_OUTPUT(%1), %0" ::"v"(value), "n"(Output));
}

template <class... Parameters>
struct List {};

// Output 0 is the verdict, and the others are numbered by their inputs.
template <auto Function, bool MayBeEmpty, int At, class... Values>
HIPX_INLINE void call(List<>, const uint32_t*, const Access& access, Values&... values) {
  static_assert(At + kMostAccessInputs <= kMostInputs, "a probe's parameters can have at most 23 words");
  const bool runs = !MayBeEmpty || access.bytes != 0;
  if constexpr (__is_same(decltype(Function(values...)), bool)) {
    putOut<0>(!runs || Function(values...));
  } else {
    static_assert(__is_same(decltype(Function(values...)), void), "a probe returns void or bool");
    if (runs) Function(values...);
  }
}

template <auto Function, bool MayBeEmpty, int At, class Next, class... Rest, class... Values>
HIPX_INLINE void call(List<Next, Rest...>, const uint32_t* in, const Access& access, Values&... values) {
  using Value = typename Passing<Next>::Value;
  using Own = Parameter<Value>;
  asm volatile("; hipx_parameter %0 %1 %2 %3" ::"n"(sizeof...(Values)), "n"(Own::kKind), "n"(Own::kWords),
               "n"(int{Passing<Next>::kIsWritten}));
  Value value = Own::read(in + At, access);
  call<Function, MayBeEmpty, At + Own::kWords>(List<Rest...>{}, in, access, values..., value);
  if constexpr (Passing<Next>::kIsWritten) {
    static_assert(sizeof(Value) == 4 * Own::kWords, "a register has 32 bits, and a pair 64");
    const auto words = __builtin_bit_cast(uint32_t __attribute__((ext_vector_type(Own::kWords))), value);
    putOut<1 + At>(words[0]);
    if constexpr (Own::kWords == 2) putOut<2 + At>(words[1]);
  }
}

#define HIPX_FOUR(a, b, c, d) \
  "={v" #a "}"(in[a]), "={v" #b "}"(in[b]), "={v" #c "}"(in[c]), "={v" #d "}"(in[d])

template <Shape How, auto Function, class Result, class... Parameters>
HIPX_INLINE void enter(Result (*)(Parameters...)) {
  constexpr bool kTakesAccess = ((Parameter<typename Passing<Parameters>::Value>::kKind <= kStored) || ...);
  if constexpr (kTakesAccess == (How != kNone)) {
    uint32_t in[kMostInputs];
    // Since it may have changed memory, the compiler takes nothing from the scalar cache, which could be
    // stale.
    asm volatile("; hipx_entry"
                 : HIPX_FOUR(0, 1, 2, 3), HIPX_FOUR(4, 5, 6, 7), HIPX_FOUR(8, 9, 10, 11),
                   HIPX_FOUR(12, 13, 14, 15), HIPX_FOUR(16, 17, 18, 19), HIPX_FOUR(20, 21, 22, 23),
                   HIPX_FOUR(24, 25, 26, 27), HIPX_FOUR(28, 29, 30, 31)::"memory");
    __builtin_amdgcn_sched_barrier(0);
    const uint32_t* arguments = in + (How == kNone ? 0 : kOperands[How] + 2);
    call<Function, How >= kBuffer, 0>(List<Parameters...>{}, arguments, accessOf<How>(in));
  }
}

}  // namespace hipx::detail

#define HIPX_ENTRY(name, shape)                                               \
  extern "C" __attribute__((global)) void hipx_##name() {                     \
    hipx::detail::enter<hipx::detail::shape, &HIPX_FUNCTION>(&HIPX_FUNCTION); \
  }
HIPX_ENTRY(none, kNone)
HIPX_ENTRY(global, kGlobal)
HIPX_ENTRY(based, kBased)
HIPX_ENTRY(flat, kFlat)
HIPX_ENTRY(scalar, kScalar)
HIPX_ENTRY(lds, kLds)
HIPX_ENTRY(ldsByLane, kLdsByLane)
HIPX_ENTRY(scratch, kScratch)
HIPX_ENTRY(waveScratch, kWaveScratch)
HIPX_ENTRY(buffer, kBuffer)
HIPX_ENTRY(indexedBuffer, kIndexedBuffer)
