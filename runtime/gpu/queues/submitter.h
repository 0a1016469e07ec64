// Which call made a packet.
//
// The thread in the interceptor need not be the one that wrote the packet: streams share queues, and whoever
// rings the doorbell handles all that are ready. So the writer leaves its Submitter under the packet's index.
#pragma once

#include <hipx/abi/hooks.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "gpu/calls/operations.h"

namespace hipx::gpu {

namespace counters {
class CounterSet;
}
struct ActivityRecord;

struct KnownStream {
  Stream handle = nullptr;
  uint64_t id = 0;  // 0 if the work is no stream's, or its stream is not known
};

// A call of an added library, such as rocblas_sgemm.
struct LibraryCall {
  const hipx_function* function;
  uint64_t id;
  std::string arguments;
};

// Shared by all the packets and copies of one call, and released when the last of them is done with.
struct Submitter {
  uint64_t callId = 0;  // 0 outside a HIP call that submits work, as in a plain HSA program
  const hipx_function* function = nullptr;
  std::shared_ptr<const LibraryCall> libraryCall;  // the innermost one that it lies within
  int32_t thread = 0;
  KnownStream stream;
  std::vector<std::pair<int, KnownStream>> streamsByDevice;  // for a launch on several GPUs
  std::shared_ptr<const std::string> annotation;
  bool isHidden = false;       // the work is a tool's or hipx's own, and no tool is told of it
  bool hasUnseenWork = false;  // some went where hipx cannot follow it. Only for the calling thread
  bool isPaused = false;       // the trace does not want the work
  uint64_t time = 0;           // when the call began, by bootTime()
  counters::CounterSet* counters = nullptr;
  std::shared_ptr<ActivityRecord> transfer;  // for a copy or a fill, if activity is wanted
};

// Submitters are known while at least one of these handles has not been removed.
hipx_handle trackSubmitters();
bool areSubmittersTracked();

// Supplied by the platform. The first is called once, and ties packets to their submitters from then on.
void followPacketWriters();
counters::CounterSet* countersForLaunch();

// From a Stage::Track hook, whose site this is: whether a tool's hook or hipx itself made the call.
bool isHiddenCall(const hipx_site* site);

// That of the HIP call that this thread is in, or else a new one for the thread alone.
std::shared_ptr<Submitter> currentSubmitter(bool isHidden);

// The `kernelParams` of the launch that this thread is in, if that is the submitter and has one kernel.
void* const* parametersOfOpenLaunch(const Submitter& submitter);

// Set by the trace: whether it is paused for the calling thread.
inline std::atomic<bool (*)()> pauseTest{nullptr};

// For a packet whose writer was not seen.
std::shared_ptr<Submitter> unknownSubmitter();

// Called with each HIP call's new Submitter before the call, and again after it. There is one such observer.
using SubmitterObserver = void (*)(Submitter& submitter, hipx_call* call, const hipx_site* site,
                                   bool hasReturned);
void observeSubmitters(SubmitterObserver observer);

// With AMD_DIRECT_DISPATCH=0 a worker thread submits the work later, and no call is known for it.
bool callsSubmitTheirOwnWork();

}  // namespace hipx::gpu
