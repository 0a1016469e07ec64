#pragma once

#include <memory>

#include "gpu/activity/record.h"
#include "gpu/queues/packets.h"

namespace hipx::gpu::counters {

// Every dispatch passes here while activity is wanted. With `record`, it is a kernel of the program's, and
// gets the values of its launch's set. Any other is only kept away from those.
void count(Submission& submission, const std::shared_ptr<ActivityRecord>& record);

}  // namespace hipx::gpu::counters
