// A number for each stream of the process. A handle does not tell streams apart: HIP gives a new stream the
// address of a destroyed one, and a default stream's handle means another stream on each GPU or thread.
#pragma once

#include "gpu/calls/operations.h"

namespace hipx::gpu {

// From now on, notices when a handle comes to mean another stream.
void trackStreams();

// The stream that the handle means to this thread now. From 1, and never used for another stream.
uint64_t streamIdOf(Stream stream);

// For a thread that submits the work of just one stream, whose handle is not known.
uint64_t streamIdOfWorker();

}  // namespace hipx::gpu
