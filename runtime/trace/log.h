// One thread's records.
//
// They go into an open chunk, which is part of the file and mapped, so they outlive the process however it
// ends. When it is full, a sealed copy is appended to the file and the same memory is used again: one write
// costs far less than the page faults of fresh memory.
#pragma once

#include <array>
#include <bitset>
#include <vector>

#include "attach/exports.h"
#include "trace/clock.h"
#include "trace/trace_file.h"

namespace hipx::trace {

constexpr size_t kInFlightBytes = 4 << 10;
constexpr size_t kOpenBytes = 124 << 10;

// A call between its entry and its exit.
struct OpenCall {
  uint64_t id = 0;
  const char* record = nullptr;  // with what was captured before the call. Null if the trace is paused
  size_t size = 0;
  Contents outerCalls;  // the in-flight chunk without this call
  uint32_t depth = 0;
  uint32_t stack = 0;
  std::vector<char> spill;  // holds the record if the in-flight chunk might not
};

// The kernel that a thread has submitted last.
struct LastLaunch {
  uint64_t callId = 0;
  uint32_t kernel = 0;
  std::vector<char> arguments;
};

class alignas(64) Log {
 public:
  // Without space for it in the file, or with no `id`, it drops all its records.
  Log(TraceFile& file, uint32_t id);

  // Room for a record of up to `size` bytes. Null means that the record is dropped, and has been counted.
  char* reserve(size_t size) {
    return contents_.used + paddedTo8(size) <= capacity_ ? open_->records() + contents_.used : makeRoom(size);
  }

  // Adds what was put into the reserved room. Only events count as written.
  void commit(char* record, size_t size, bool isEvent = true) {
    const auto padded = static_cast<uint32_t>(paddedTo8(size));
    for (size_t at = size; at < padded; at++) record[at] = 0;
    const uint32_t sum = sumOfWords(record, padded);
    if (record != oversized_.data()) {
      contents_ = {contents_.used + padded, contents_.checksum + sum};
      open_->publish(contents_);
    } else if (!commitOversized({padded, sum})) {
      return drop();
    }
    if (isEvent) __atomic_store_n(&written_, written_ + 1, __ATOMIC_RELAXED);
  }

  void drop() { file_.countDropped(); }
  uint64_t written() const { return __atomic_load_n(&written_, __ATOMIC_RELAXED); }

  Clock clock;
  ChunkHeader* inFlight = nullptr;
  int32_t thread = 0;  // the last to have used it
  size_t callCount = 0;
  std::bitset<attach::kMaxLibraries> describedLibraries;  // those that it knows to be in the file
  std::array<OpenCall, 16> calls;
  std::vector<bool> areRangesRecorded;  // for each ROCTx range that the thread has open
  std::vector<uint32_t> kernelNames;    // by the ids of the kernels that it knows to be in the file
  LastLaunch lastLaunch;

 private:
  char* makeRoom(size_t size);
  bool seal();
  bool commitOversized(Contents contents);

  TraceFile& file_;
  ChunkHeader* open_ = nullptr;
  size_t capacity_ = 0;
  Contents contents_;
  uint64_t written_ = 0;
  uint32_t dropsUntilRetry_ = 0;
  std::vector<char> oversized_;
};

}  // namespace hipx::trace
