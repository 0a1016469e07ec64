#include "common/gaps.h"

#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>

#include "common/messages.h"

namespace hipx {
namespace {

// Each entry's owner is a process id, so that the child of a fork does not count its parent's again.
GapTable<kMostOwnGaps - 1> ownGaps;

}  // namespace

bool countGap(hipx_gap_kind kind, uint64_t count, const char* reason) {
  if (count == 0) return false;
  const int savedErrno = errno;
  shareGap(kind, count, reason);
  errno = savedErrno;
  return ownGaps.add(kind, getpid(), reason, count) == 0;
}

uint32_t markGaps() { return ownGaps.end() - ownGaps.begin(); }

void forgetGapsSince(uint32_t mark) {
  for (GapEntry* entry = ownGaps.begin() + mark; entry < ownGaps.end(); entry++) {
    entry->count = 0;
    std::memset(entry->reason, 0, sizeof entry->reason);
  }
  ownGaps.used = mark;
  ownGaps.unnamed = 0;
}

void reportGap(hipx_gap_kind kind, const char* format, ...) {
  char reason[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  if (countGap(kind, 1, reason)) warn("%s", reason);
}

}  // namespace hipx

int hipx_report_gap(hipx_gap_kind kind, uint64_t count, const char* reason) {
  if (static_cast<uint32_t>(kind) > HIPX_GAP_HOOKS || reason == nullptr || *reason == 0)
    return hipx::fail("a gap needs a hipx_gap_kind and a reason");
  hipx::countGap(kind, count, reason);
  return 0;
}

size_t hipx_get_gaps(hipx_gap* gaps, size_t room) {
  size_t found = 0;
  hipx::ownGaps.forEach(getpid(), [&](uint32_t kind, const char* reason, uint64_t count) {
    if (found < room) gaps[found] = {static_cast<hipx_gap_kind>(kind), reason, count, {}};
    found++;
  });
  return found;
}
