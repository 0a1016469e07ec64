// Gives each thread its log, in a file that each process makes when it first has something to record.
#pragma once

#include <hipx/abi/hooks.h>
#include <hipx/abi/operations.h>

#include <atomic>
#include <memory>
#include <string>

#include "hooks/thread_state.h"
#include "trace/control/pauses.h"
#include "trace/log.h"

namespace hipx::trace {

struct RecorderSettings {
  std::string directory;  // absolute
  std::string selection;
  bool failedCallsOnly = false;
  bool hasDeviceWork = false;
  pid_t follower = 0;
  bool hasStacks = false;
  bool followsPauses = false;
  bool isAttached = false;
};

struct Tally {
  uint64_t written = 0;
  uint64_t dropped = 0;
};

class Recorder {
 public:
  explicit Recorder(RecorderSettings settings);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  const RecorderSettings& settings() const { return settings_; }

  // The calling thread's.
  Log& log() {
    // A thread that calls HIP while it exits has another state by then, and its old log another owner.
    const bool isSame = lastUsed.recorder == serial_ && lastUsed.thread == hooks::threadPointers.own;
    return isSame ? *lastUsed.log : findLog();
  }

  // The number by which records refer to a name, or 0 if it could not be written. `symbol` may be empty.
  uint32_t nameId(std::string_view name, std::string_view symbol = {});

  // Puts a kernel's parameters into the file, before the first record that needs them. Gives as `nameId`
  // does.
  uint32_t describeKernel(Log& log, const hipx_signature& kernel) {
    const bool isKnown = kernel.kernel_id < log.kernelNames.size() && log.kernelNames[kernel.kernel_id] != 0;
    return isKnown ? log.kernelNames[kernel.kernel_id] : defineKernel(log, kernel);
  }

  // In a hook: the number by which records refer to the thread's stack, or 0 if it could not be written.
  uint32_t stackId();

  // Stores the name that ROCTx has given the calling thread, if any.
  void nameThread();

  // Notes that work may have gone unrecorded in the midst of the trace.
  void markInterrupted();

  // Notes that the program has just paused all threads, or resumed any.
  void notePause(bool isPaused);

  void define(RecordKind kind, std::string_view payload);

  bool isPaused() const { return settings_.followsPauses && trace::isPaused(); }

  // Puts an added library's schema into the file, before the first record that needs it. False if that fails.
  bool describeLibrary(Log& log, attach::Library library);

  // Makes the file now, so that a run in which nothing is selected still leaves a trace.
  void open();

  // Stores the gaps, marks the file as finished, and says so on stderr if records were dropped.
  Tally finish(uint64_t missing);

 private:
  struct Output;
  struct LastUsed {
    uint64_t recorder;
    const hooks::ThreadState* thread;
    Log* log;
  };
  static __thread LastUsed lastUsed;

  Output* ownOutput() const;
  Output& output();
  Log& findLog();
  uint32_t defineKernel(Log& log, const hipx_signature& kernel);
  bool hasOutlivedFollower(const TraceFile& file) const;

  const uint64_t serial_;
  const RecorderSettings settings_;
  std::atomic<Output*> output_{nullptr};
};

}  // namespace hipx::trace
