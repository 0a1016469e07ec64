// The interceptor's last step: hipx's signal goes on a dispatch, and the program's on a barrier behind it.
#pragma once

#include "gpu/devices/completions.h"
#include "gpu/queues/packets.h"
#include "gpu/queues/timing_signal.h"

namespace hipx::gpu {

// Does nothing unless a stage has added packets after this one, or wants to know when it ends.
void timeAndForward(Submission& submission);

// Waits, for a while, until the queue's timed dispatches have been dealt with. Their signals die with it.
void awaitTimedDispatches(Queue& queue);

// Its actions never wait, so the program can rely on it to pass a signal on promptly.
SignalWatcher& timingWatcher();

}  // namespace hipx::gpu
