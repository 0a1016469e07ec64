// The regular expressions that choose the kernels to count. The same text gives the same filter, which is
// never freed.
#pragma once

#include "gpu/kernels/kernel_filter.h"

namespace hipx::gpu::counters {

// Null, with the reason in hipx_error, if `pattern` is no POSIX extended regular expression.
const KernelFilter* posixFilter(const std::string& pattern);

// For a JavaScript one, which the listener of hipx_on_counter_pattern applies.
const KernelFilter* scriptFilter(const std::string& pattern);

}  // namespace hipx::gpu::counters
