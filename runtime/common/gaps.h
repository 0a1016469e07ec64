// What hipx has missed in this process. These allocate nothing, take no lock, and keep errno.
#pragma once

#include <hipx/abi/gaps.h>

#include <algorithm>
#include <atomic>
#include <cstring>

namespace hipx {

// Counts one occurrence, and says it on stderr if it is the first.
void reportGap(hipx_gap_kind kind, const char* format, ...) __attribute__((format(printf, 2, 3)));

// Says nothing. True if it is the first of its kind and reason.
bool countGap(hipx_gap_kind kind, uint64_t count, const char* reason);

// Supplied by the bridge: adds a gap to those of the whole run, which TypeScript tools read.
void shareGap(hipx_gap_kind kind, uint64_t count, const char* reason);

// For gaps that concern one attachment only: forgets those that were first counted after the mark was taken.
uint32_t markGaps();
void forgetGapsSince(uint32_t mark);

// What hipx_get_gaps gives at most: the last stands for all that have no name.
constexpr uint32_t kMostOwnGaps = 65;
constexpr size_t kGapReasonBytes = 496;

struct GapEntry {
  std::atomic<uint64_t> count;  // 0 until the rest has been written
  uint32_t kind;
  int32_t owner;
  char reason[kGapReasonBytes];
};

// Counts by kind and reason. It starts as zeros, so it works before any constructor, and in memory that
// processes share.
template <uint32_t Capacity>
struct GapTable {
  // Gives the count before. Two threads may make an entry each for one gap, so a reader adds them up.
  uint64_t add(uint32_t kind, int32_t owner, const char* reason, uint64_t count) {
    for (GapEntry& entry : *this) {
      const bool isSame = entry.count != 0 && entry.kind == kind && entry.owner == owner &&
                          strncmp(entry.reason, reason, kGapReasonBytes - 1) == 0;
      if (isSame) return entry.count.fetch_add(count);
    }
    const uint32_t index = used < Capacity ? used++ : Capacity;
    if (index >= Capacity) return unnamed.fetch_add(count);
    entries[index].kind = kind;
    entries[index].owner = owner;
    std::memcpy(entries[index].reason, reason, strnlen(reason, kGapReasonBytes - 1));
    entries[index].count = count;
    return 0;
  }

  // Calls `visit(kind, reason, count)`.
  template <class Visit>
  void forEach(int32_t owner, Visit visit) {
    for (const GapEntry& entry : *this) {
      if (entry.count != 0 && entry.owner == owner) visit(entry.kind, entry.reason, entry.count.load());
    }
    if (unnamed != 0) visit(HIPX_GAP_PROCESS, "more was missed than hipx has room to name", unnamed.load());
  }

  GapEntry* begin() { return entries; }
  GapEntry* end() { return entries + std::min(used.load(), Capacity); }

  std::atomic<uint32_t> used;
  std::atomic<uint64_t> unnamed;
  GapEntry entries[Capacity];
};

}  // namespace hipx
