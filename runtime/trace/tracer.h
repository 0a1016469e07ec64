#pragma once

#include <hipx/abi/common.h>

namespace hipx::trace {

// Traces the whole process if HIPX_TRACE names a folder. `variable` works as getenv does. Gives the tracer,
// or 0.
hipx_handle startFrom(char* (*variable)(const char* name), bool isAttached = false);

// The child of a fork makes its files at its first call, unless this is called before.
void openFiles();

}  // namespace hipx::trace
