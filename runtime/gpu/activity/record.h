// The record of one kernel, copy or fill, from its submission until listeners have had it.
#pragma once

#include <hipx/abi/activity.h>

#include "gpu/devices/devices.h"
#include "gpu/queues/outstanding.h"
#include "gpu/queues/submitter.h"

namespace hipx::gpu {

// Fills in one of a record's pairs of agent and device, unless `device` is null.
inline void setPlace(const Device* device, int32_t& agent, int32_t& ordinal) {
  if (device == nullptr) return;
  agent = static_cast<int32_t>(device->node);
  ordinal = device->hipOrdinal;
}

// A record with what its pointers lead to.
struct Activity : hipx_activity {
  std::shared_ptr<const std::string> annotationText;
  std::shared_ptr<const LibraryCall> libraryCall;
  std::vector<hipx_counter_value> counterValues;
  // Most kernels' arguments fit in the first, which spares each launch an allocation.
  char fewArguments[192];
  std::unique_ptr<char[]> manyArguments;
  OutstandingWork outstanding;

  char* argumentBytes() { return manyArguments != nullptr ? manyArguments.get() : fewArguments; }
};

struct ActivityRecord : Activity {
  static std::shared_ptr<ActivityRecord> open(hipx_activity_kind kind, const Submitter& submitter,
                                              OutstandingWork outstanding);

  // Delivers it, provided that there was work and it has ended.
  ~ActivityRecord();

  void setStream(const KnownStream& known) {
    stream = reinterpret_cast<uintptr_t>(known.handle);
    stream_id = known.id;
  }

  // HIP may split one copy or fill into several pieces, from any threads. The record spans them all.
  void addPiece() {
    piecesLeft++;
    hasPieces = true;
  }
  void endPiece(const DeviceTimes& times);

  std::atomic<uint32_t> piecesLeft{0};
  std::atomic<bool> hasPieces{false};
  std::atomic<const Device*> gpu{nullptr};
  uint64_t callEnd = 0;  // set if the call may have done the work itself, on the CPU
};

}  // namespace hipx::gpu
