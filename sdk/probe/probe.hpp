// What the source of a probe can use. It stands in for HIP's headers, which take seconds to compile and need
// device libraries for the target. Operands in assembly that start with HIPX_ are filled in by hipx.
#pragma once

#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline __attribute__((always_inline))
#define HIPX_INLINE __device__ __forceinline__
#define HIPX_PROBE static HIPX_INLINE

using int8_t = __INT8_TYPE__;
using int16_t = __INT16_TYPE__;
using int32_t = __INT32_TYPE__;
using int64_t = __INT64_TYPE__;
using uint8_t = __UINT8_TYPE__;
using uint16_t = __UINT16_TYPE__;
using uint32_t = __UINT32_TYPE__;
using uint64_t = __UINT64_TYPE__;
using uintptr_t = __UINTPTR_TYPE__;
using size_t = __SIZE_TYPE__;

constexpr int warpSize = HIPX_LANES;

namespace hipx {

enum class Kind : uint32_t { Load, Store, Atomic };
enum class Space : uint32_t { Global, Lds, Scratch };

// One lane's access. In LDS the address counts from the block's first byte, and in scratch from the thread's.
struct Access {
  uint64_t address;
  uint32_t bytes;
  Kind kind;
  Space space;
  bool isFlat;  // otherwise all lanes have the same space, which the compiler knows
};

// What one lane's store writes, from its lowest byte on. Bytes beyond the access's size hold nothing in
// particular.
struct Stored {
  uint32_t words[4];
  bool isKnown;  // only for a store from vector registers
};

// The AQL packet that launched the kernel.
struct Dispatch {
  uint32_t header;
  uint16_t blockSize[3];
  uint16_t reserved;
  uint32_t gridThreads[3];
  uint32_t scratchBytes;
  uint32_t ldsBytes;
  uint64_t kernelObject;
  const void* arguments;
  uint64_t callId;  // the launch's, or 0 if HIP submits from a thread of its own
};

namespace detail {

template <class T>
struct Same {
  using Type = T;
};

template <int Lane>
HIPX_INLINE uint32_t state() {
  uint32_t value;
  asm("v_readlane_b32 %0, HIPX_STATE, %1\n HIPX_SETTLE" : "=s"(value) : "n"(Lane));
  return value;
}

// x, y and z have 10 bits each.
HIPX_INLINE uint32_t packedThread() {
  uint32_t value;
  asm("v_mov_b32 %0, HIPX_THREAD\n HIPX_SETTLE" : "=v"(value));
  return value;
}

HIPX_INLINE uint64_t join(uint32_t low, uint32_t high) { return low | uint64_t{high} << 32; }

// The compiler then knows that it is not LDS or scratch.
template <class T>
HIPX_INLINE T* inGlobalMemory(uint64_t address) {
  return (T*)(__attribute__((address_space(1))) T*)address;
}

struct Dimensions {
  uint32_t x, y, z;
};

}  // namespace detail

HIPX_INLINE uint32_t lane() {
  const uint32_t low = __builtin_amdgcn_mbcnt_lo(~0U, 0);
  return warpSize == 32 ? low : __builtin_amdgcn_mbcnt_hi(~0U, low);
}

// The active lanes in which the condition holds.
HIPX_INLINE uint64_t ballot(bool condition) {
  constexpr int kNotEqual = 33;
  return __builtin_amdgcn_uicmp(condition, 0, kNotEqual) & (~uint64_t{0} >> (64 - warpSize));
}

HIPX_INLINE uint64_t activeLanes() { return ballot(true); }

// The value of the first active lane.
HIPX_INLINE uint32_t first(uint32_t value) { return __builtin_amdgcn_readfirstlane(value); }
HIPX_INLINE uint64_t first(uint64_t value) {
  return detail::join(first(static_cast<uint32_t>(value)), first(static_cast<uint32_t>(value >> 32)));
}

HIPX_INLINE bool isFirstLane() { return lane() == first(lane()); }

HIPX_INLINE const Dispatch& dispatch() {
  return *detail::inGlobalMemory<const Dispatch>(detail::join(detail::state<3>(), detail::state<4>()));
}

// A wave has 16 numbers that last from probe to probe, and hold nothing in particular at its start. All tools
// share them.
template <int Index>
HIPX_INLINE uint32_t waveValue() {
  static_assert(Index >= 0 && Index < 16, "a wave has the values 0 to 15");
  uint32_t value;
  asm volatile("v_readlane_b32 %0, HIPX_STATE, %1\n HIPX_SETTLE" : "=s"(value) : "n"(16 + Index));
  return value;
}

// It takes the value of the first active lane, of which there must be one.
template <int Index>
HIPX_INLINE void setWaveValue(uint32_t value) {
  static_assert(Index >= 0 && Index < 16, "a wave has the values 0 to 15");
  asm volatile("HIPX_SETTLE\n v_writelane_b32 HIPX_STATE, %0, %1\n HIPX_SETTLE" ::"s"(first(value)),
               "n"(16 + Index));
}

namespace detail {

HIPX_INLINE Dimensions threadIndex() {
  const uint32_t packed = packedThread();
  return {packed & 1023, packed >> 10 & 1023, packed >> 20 & 1023};
}

HIPX_INLINE Dimensions blockIndex() { return {state<0>(), state<1>(), state<2>()}; }

HIPX_INLINE Dimensions blockSize() {
  return {dispatch().blockSize[0], dispatch().blockSize[1], dispatch().blockSize[2]};
}

HIPX_INLINE Dimensions gridSize() {
  const auto blocks = [](int axis) {
    return (dispatch().gridThreads[axis] - 1) / dispatch().blockSize[axis] + 1;
  };
  return {blocks(0), blocks(1), blocks(2)};
}

}  // namespace detail
}  // namespace hipx

#define threadIdx (::hipx::detail::threadIndex())
#define blockIdx (::hipx::detail::blockIndex())
#define blockDim (::hipx::detail::blockSize())
#define gridDim (::hipx::detail::gridSize())

HIPX_INLINE uint32_t __lane_id() { return hipx::lane(); }
HIPX_INLINE uint64_t __ballot(int condition) { return hipx::ballot(condition != 0); }
HIPX_INLINE uint32_t __popc(uint32_t bits) { return __builtin_popcount(bits); }
HIPX_INLINE uint32_t __popcll(uint64_t bits) { return __builtin_popcountll(bits); }
HIPX_INLINE uint32_t __ffsll(uint64_t bits) { return bits == 0 ? 0 : __builtin_ctzll(bits) + 1; }
HIPX_INLINE uint32_t __shfl(uint32_t value, int lane) {
  return __builtin_amdgcn_ds_bpermute(4 * lane, value);
}
HIPX_INLINE uint32_t __float_as_uint(float value) { return __builtin_bit_cast(uint32_t, value); }
HIPX_INLINE float __uint_as_float(uint32_t bits) { return __builtin_bit_cast(float, bits); }
HIPX_INLINE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
HIPX_INLINE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

template <class T>
HIPX_INLINE T min(T a, typename hipx::detail::Same<T>::Type b) {
  return b < a ? b : a;
}

template <class T>
HIPX_INLINE T max(T a, typename hipx::detail::Same<T>::Type b) {
  return a < b ? b : a;
}

#define HIPX_ATOMIC(name, operation)                                                             \
  template <class T>                                                                             \
  HIPX_INLINE T name(T* address, typename hipx::detail::Same<T>::Type value) {                   \
    return __hip_atomic_##operation(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); \
  }
HIPX_ATOMIC(atomicAdd, fetch_add)
HIPX_ATOMIC(atomicAnd, fetch_and)
HIPX_ATOMIC(atomicOr, fetch_or)
HIPX_ATOMIC(atomicXor, fetch_xor)
HIPX_ATOMIC(atomicMin, fetch_min)
HIPX_ATOMIC(atomicMax, fetch_max)
HIPX_ATOMIC(atomicExch, exchange)
#undef HIPX_ATOMIC

template <class T>
HIPX_INLINE T atomicCAS(T* address, typename hipx::detail::Same<T>::Type expected,
                        typename hipx::detail::Same<T>::Type value) {
  __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       __HIP_MEMORY_SCOPE_AGENT);
  return expected;
}
