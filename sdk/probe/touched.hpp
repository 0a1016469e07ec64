// The probe of markAccesses. It notes which bytes a kernel reads and writes, and copies each page before its
// first access. runtime/gpu/events/snapshot_log.cpp has the same layouts, and is the host's end.
#pragma once

#include "channel.hpp"

namespace hipx::touched {

using namespace hipx::detail;

constexpr uint32_t kPageBytes = 1024, kBuckets = 1 << 18, kPagesInChunk = 2048;
constexpr uint64_t kAddressBits = (uint64_t{1} << 48) - 1, kLocked = 1;

using Piece = uint32_t __attribute__((ext_vector_type(4)));

struct Page {
  uint64_t number;
  uint64_t next;          // in its bucket
  uint64_t masks[2][16];  // a bit for each byte: read before it was written, and written
  Piece before[kPageBytes / sizeof(Piece)];
};

// In the host's memory.
struct Supply {
  uint32_t firstTicket;
  uint32_t chunkCount;
  uint32_t wantedChunks;
  uint32_t isExhausted;
  uint64_t chunks[1];
};

// A bucket has the address of its first page, and above that the number of the launch that put it there. So
// nothing needs clearing between launches.
struct Log {
  uint64_t buckets[kBuckets];
  uint64_t supply;
  uint32_t tickets;
};

template <class T>
HIPX_INLINE T load(T* address) {
  return __hip_atomic_load(address, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

HIPX_INLINE uint64_t fromLane(uint64_t value, int from) {
  return join(__builtin_amdgcn_readlane(static_cast<uint32_t>(value), from),
              __builtin_amdgcn_readlane(static_cast<uint32_t>(value >> 32), from));
}

HIPX_INLINE uint64_t* bucketOf(Log* log, uint64_t number) {
  return &log->buckets[static_cast<uint32_t>(number ^ number >> 13) % kBuckets];
}

HIPX_INLINE uint64_t firstPageOf(uint64_t head, uint64_t launch) {
  return (head & ~kAddressBits) == launch ? head & kAddressBits & ~kLocked : 0;
}

// The wave waits while the host allocates more. 0 if it cannot.
HIPX_INLINE uint64_t takePage(Log* log) {
  uint32_t ticket = 0;
  if (isFirstLane()) ticket = atomicAdd(&log->tickets, 1);
  auto* supply = inGlobalMemory<Supply>(first(log->supply));
  const uint32_t index = first(ticket) - loadFromHost(&supply->firstTicket), chunk = index / kPagesInChunk;
  while (chunk >= loadFromHost(&supply->chunkCount)) {
    if (loadFromHost(&supply->isExhausted) != 0) return 0;
    storeForHost(&supply->wantedChunks, chunk + 1);
    __builtin_amdgcn_s_sleep(32);
  }
  return loadFromHost(&supply->chunks[0] + chunk) + index % kPagesInChunk * sizeof(Page);
}

// All active lanes work on one page. Other waves wait for it, so it is copied before any of them writes
// there. False if there is no room; otherwise the caller looks again.
HIPX_INLINE bool tryToAdd(Log* log, uint64_t launch, uint64_t number, uint64_t head) {
  uint64_t* bucket = bucketOf(log, number);
  const uint64_t next = firstPageOf(head, launch);
  bool isOurs = false;
  if (isFirstLane() && head != (launch | next | kLocked))
    isOurs = atomicCAS(bucket, head, launch | next | kLocked) == head;
  if (ballot(isOurs) == 0) return __builtin_amdgcn_s_sleep(1), true;

  const uint64_t address = takePage(log);
  if (address != 0) {
    Page* page = inGlobalMemory<Page>(address);
    const uint64_t lanes = activeLanes();
    const uint32_t rank = __popcll(lanes & ((uint64_t{1} << lane()) - 1)), step = __popcll(lanes);
    const Piece* original = inGlobalMemory<const Piece>(number * kPageBytes);
#pragma nounroll
    for (uint32_t at = rank; at < kPageBytes / sizeof(Piece); at += step) {
      page->before[at] = original[at];
      if (at < 32) (&page->masks[0][0])[at] = 0;
    }
    page->number = number, page->next = next;
  }
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
  __builtin_amdgcn_wave_barrier();
  if (isFirstLane())
    __hip_atomic_store(bucket, launch | (address != 0 ? address : next), __ATOMIC_RELAXED,
                       __HIP_MEMORY_SCOPE_AGENT);
  return address != 0;
}

// 0 if there is no room.
HIPX_INLINE uint64_t pageWith(Log* log, uint64_t launch, uint64_t number) {
  for (uint64_t page = 0, head = 0;;) {
    if (page == 0) {
      head = load(bucketOf(log, number));
      page = firstPageOf(head, launch);
      while (page != 0 && load(&inGlobalMemory<Page>(page)->number) != number)
        page = load(&inGlobalMemory<Page>(page)->next);
    }
    const uint64_t lacking = ballot(page == 0);
    if (lacking == 0) return page;
    const int leader = __builtin_ctzll(lacking);
    if (!tryToAdd(log, launch, fromLane(number, leader), fromLane(head, leader))) return 0;
  }
}

HIPX_INLINE void mark(Access access) {
  // The packet has the log of its queue and the number of the launch, in the word that HSA leaves unused.
  // The ids of calls, which are there otherwise, are never that large.
  const auto packet = reinterpret_cast<uint64_t>(&dispatch());
  const uint64_t tag = ((const __attribute__((address_space(4))) uint64_t*)packet)[6];
  if (tag <= kAddressBits || access.space != Space::Global || access.address - packet < 64) return;
  Log* log = inGlobalMemory<Log>(tag & kAddressBits);
  const uint64_t end = access.address + access.bytes;
#pragma nounroll
  for (uint64_t at = access.address; at < end; at = (at | 63) + 1) {
    const uint64_t address = pageWith(log, tag & ~kAddressBits, at / kPageBytes);
    if (address == 0) return;
    const uint64_t bytes = ~uint64_t{0} >> (64 - min<uint64_t>(end - at, 64)) << at % 64;
    uint64_t* read = &inGlobalMemory<Page>(address)->masks[0][at % kPageBytes / 64];
    const uint64_t unwritten = bytes & ~load(read + 16);
    if (access.kind != Kind::Store && (unwritten & ~load(read)) != 0) atomicOr(read, unwritten);
    if (access.kind != Kind::Load && unwritten != 0) atomicOr(read + 16, unwritten);
  }
}

}  // namespace hipx::touched
