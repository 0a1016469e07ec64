// Records the memory that calls allocate and free, in one shape whichever function it was.
#pragma once

#include "trace/recorder.h"

namespace hipx::trace {

// The hook keeps the recorder alive until it has been removed.
hipx_handle recordAllocations(const std::shared_ptr<Recorder>& recorder);

}  // namespace hipx::trace
