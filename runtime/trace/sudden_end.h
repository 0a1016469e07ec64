// Finishes a process's trace files when it calls _exit or exec, after which no exit handler runs. A signal
// handler or the child of a vfork may do that, so nothing here takes a lock or allocates.
#pragma once

#include "trace/trace_file.h"

namespace hipx::trace {

// Has a file finished by `finishSuddenly`, for as long as this lives.
class SuddenEndListing {
 public:
  SuddenEndListing(TraceFile& listedFile, bool tracesDeviceWork);
  ~SuddenEndListing();
  SuddenEndListing(const SuddenEndListing&) = delete;
  SuddenEndListing& operator=(const SuddenEndListing&) = delete;

  TraceFile& file;
  const bool hasDeviceWork;
  const pid_t pid = getpid();
  bool wasFinishedSuddenly = false;
};

// `missing` counts the pieces of device work that have no record yet.
void finishSuddenly(uint64_t missing);

// The exec has failed, so the process goes on.
void undoSuddenFinish();

}  // namespace hipx::trace
