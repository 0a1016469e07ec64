#include "trace/sudden_end.h"

#include <sched.h>

#include <algorithm>
#include <atomic>

#include "trace/description.h"

namespace hipx::trace {
namespace {

// The file of any further tracer that runs at the same time stays unfinished.
std::atomic<SuddenEndListing*> listings[32];
// The process in which a thread is going through them, if any.
std::atomic<pid_t> visitor{0};

template <class Visit>
void forEachOwnListing(Visit visit) {
  const pid_t self = getpid();
  visitor = self;
  for (SuddenEndListing* listing : listings) {
    if (listing != nullptr && listing->pid == self) visit(*listing);
  }
  visitor = 0;
}

}  // namespace

SuddenEndListing::SuddenEndListing(TraceFile& listedFile, bool tracesDeviceWork)
    : file(listedFile), hasDeviceWork(tracesDeviceWork) {
  for (std::atomic<SuddenEndListing*>& place : listings) {
    SuddenEndListing* none = nullptr;
    if (place.compare_exchange_strong(none, this)) return;
  }
}

SuddenEndListing::~SuddenEndListing() {
  for (std::atomic<SuddenEndListing*>& place : listings) {
    if (place == this) place = nullptr;
  }
  while (visitor == pid) sched_yield();
}

void finishSuddenly(uint64_t missing) {
  forEachOwnListing([&](SuddenEndListing& listing) {
    if (listing.file.isFinished()) return;
    hipx_gap gaps[kMostOwnGaps];
    const auto concernsIt = [&](const hipx_gap& gap) { return concernsTrace(gap, listing.hasDeviceWork); };
    if (std::any_of(gaps, gaps + hipx_get_gaps(gaps, kMostOwnGaps), concernsIt))
      listing.file.markUnnamedGaps();
    listing.file.markFinished(listing.hasDeviceWork ? missing : 0);
    listing.wasFinishedSuddenly = true;
  });
}

void undoSuddenFinish() {
  forEachOwnListing([](SuddenEndListing& listing) {
    if (listing.wasFinishedSuddenly) listing.file.markRunning();
    listing.wasFinishedSuddenly = false;
  });
}

}  // namespace hipx::trace
