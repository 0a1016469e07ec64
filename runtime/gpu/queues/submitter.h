// Which call made a packet.
//
// The thread in the interceptor need not be the one that wrote the packet: streams share queues, and whoever
// rings the doorbell handles all that are ready. So the writer leaves its Submitter under the packet's index.
#pragma once

#include <hipx/abi/hooks.h>

#include <memory>
#include <string>

namespace hipx::gpu {

namespace counters {
class CounterSet;
}
struct ActivityRecord;

// Shared by all the packets and copies of one call, and released when the last of them is done with.
struct Submitter {
  uint64_t callId = 0;  // 0 outside a HIP launch, copy or fill, as in a plain HSA program
  const hipx_function* function = nullptr;
  int32_t thread = 0;
  void* stream = nullptr;
  std::shared_ptr<const std::string> annotation;
  bool isHidden = false;  // the work is a tool's or hipx's own, and no tool is told of it
  uint64_t time = 0;      // when the call began, by bootTime()
  counters::CounterSet* counters = nullptr;
  std::shared_ptr<ActivityRecord> transfer;  // for a copy or a fill, if activity is wanted
};

// Submitters are known while at least one of these handles has not been removed.
hipx_handle trackSubmitters();

// That of the HIP call that this thread is in, or else a new one for the thread alone. Call it from a
// Stage::Track hook, whose site this is.
std::shared_ptr<Submitter> currentSubmitter(const hipx_site* site);

// For a packet whose writer was not seen.
std::shared_ptr<Submitter> unknownSubmitter();

// Called with each HIP call's new Submitter before the call, and again after it. There is one such observer.
using SubmitterObserver = void (*)(Submitter& submitter, hipx_call* call, const hipx_site* site,
                                   bool hasReturned);
void observeSubmitters(SubmitterObserver observer);

// With AMD_DIRECT_DISPATCH=0 a worker thread submits the work later, and no call is known for it.
bool callsSubmitTheirOwnWork();

}  // namespace hipx::gpu
