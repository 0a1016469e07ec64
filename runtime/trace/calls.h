// Records calls with their arguments.
#pragma once

#include "hooks/registry.h"
#include "trace/recorder.h"

namespace hipx::trace {

// The hook keeps the recorder alive until it has been removed.
// `functions` are in rising order.
std::vector<hipx_handle> recordCalls(const std::shared_ptr<Recorder>& recorder,
                                     const std::vector<size_t>& functions);

}  // namespace hipx::trace
