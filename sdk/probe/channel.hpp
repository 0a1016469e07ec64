// The GPU's end of a channel. sdk/ts/gpu/instrument/ring.ts has the same layouts.
#pragma once

#include "probe.hpp"

namespace hipx {
namespace detail {

// In the host's memory, before the records.
struct Ring {
  // The low half counts the records that the host has taken. The high one changes while it is only slow.
  uint64_t progress;
  // The host stopped answering, and nothing is sent any more.
  uint32_t isAbandoned;
  uint32_t unused[13];
};

// For each active lane there follow its thread and its values, in 64 bits each.
struct Record {
  uint32_t turn;  // the ticket plus 1, which is written last
  uint32_t site;
  uint32_t form;  // the number of values; from bit 8 on, which of them are floating-point
  uint32_t block[3];
  uint64_t lanes;
};

// In the GPU's memory, so that no atomic crosses PCIe.
struct ChannelState {
  uint64_t ring;
  uint32_t tickets;
  uint32_t slots;  // a power of two
  uint32_t slotBytes;
  uint32_t fields;
};

template <class T>
constexpr bool kIsFloat = __is_same(T, float) || __is_same(T, double) || __is_same(T, _Float16);

template <class T>
HIPX_INLINE uint64_t cellOf(T value) {
  if constexpr (kIsFloat<T>)
    return __builtin_bit_cast(uint64_t, static_cast<double>(value));
  else
    return (uint64_t)value;
}

template <class T>
HIPX_INLINE T loadFromHost(T* address) {
  return first(__hip_atomic_load(address, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM));
}

template <class T>
HIPX_INLINE void storeForHost(T* address, T value) {
  __hip_atomic_store(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
}

// It ticks at 25 to 100 MHz.
HIPX_INLINE uint32_t clockTicks() {
#ifdef __GFX11__
  uint32_t ticks;
  asm volatile("s_sendmsg_rtn_b32 %0, sendmsg(MSG_RTN_GET_REALTIME)\n s_waitcnt lgkmcnt(0)" : "=s"(ticks));
  return ticks;
#else
  return __builtin_amdgcn_s_memrealtime();
#endif
}

// False if the host gives no sign of life for 2^28 ticks, so that the program outlives hipx.
HIPX_INLINE bool waitForRoom(Ring* ring, uint32_t ticket, uint32_t slots) {
  // The clock also runs while the whole job is stopped, so one pause counts only so much.
  constexpr uint32_t kPatience = 1U << 28, kLongestPause = 1U << 20;
  uint64_t seen = 0;
  for (uint32_t waited = 0, then = 0; loadFromHost(&ring->isAbandoned) == 0;) {
    const uint64_t progress = loadFromHost(&ring->progress);
    if (ticket - static_cast<uint32_t>(progress) < slots) return true;
    const uint32_t now = clockTicks();
    waited = progress == seen ? waited + min(now - then, kLongestPause) : 0;
    seen = progress, then = now;
    if (waited > kPatience) storeForHost(&ring->isAbandoned, 1U);
    __builtin_amdgcn_s_sleep(32);
  }
  return false;
}

}  // namespace detail

struct Channel {
  // Sends these values from each active lane. The wave waits while the host is behind.
  template <class... Values>
  HIPX_INLINE void send(Values... values) const {
    using namespace detail;
    constexpr uint32_t kCount = sizeof...(Values);
    auto* own = inGlobalMemory<ChannelState>(first(address));
    const bool isFirst = isFirstLane();
    uint32_t ticket = 0;
    if (isFirst) ticket = atomicAdd(&own->tickets, 1);
    ticket = first(ticket);
    const uint64_t ring = first(own->ring);
    const uint32_t slots = first(own->slots);
    if (!waitForRoom(inGlobalMemory<Ring>(ring), ticket, slots)) return;

    const uint64_t slot = ring + sizeof(Ring) + (ticket & (slots - 1)) * first(own->slotBytes);
    const uint64_t lanes = activeLanes();
    if (first(own->fields) == kCount) {
      const uint32_t position = __popcll(lanes & ((uint64_t{1} << lane()) - 1));
      uint64_t* cell = inGlobalMemory<uint64_t>(slot + sizeof(Record)) + position * (1 + kCount);
      *cell = packedThread();
      ((*++cell = cellOf(values)), ...);
    }
    uint32_t form = kCount, bit = 8;
    ((form |= uint32_t{kIsFloat<Values>} << bit++), ...);
    auto* record = inGlobalMemory<Record>(slot);
    if (isFirst) {
      record->site = site, record->form = form, record->lanes = lanes;
      record->block[0] = blockIdx.x, record->block[1] = blockIdx.y, record->block[2] = blockIdx.z;
    }
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "");
    __builtin_amdgcn_wave_barrier();
    if (isFirst) storeForHost(&record->turn, ticket + 1);
  }

  uint64_t address;
  uint32_t site;
};

}  // namespace hipx
