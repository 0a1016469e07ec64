#pragma once

#include <hipx/abi/activity.h>

#include "trace/recorder.h"

namespace hipx::trace {

// Writes a finished kernel, copy or fill, or the submission of a kernel, into the calling thread's log.
void recordDeviceWork(Recorder& recorder, const hipx_activity& work, RecordKind kind, bool isCallTraced);

}  // namespace hipx::trace
