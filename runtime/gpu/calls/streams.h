// What hipx asks of the program's streams. None of it changes the last error or disturbs a capture.
#pragma once

#include <chrono>
#include <optional>

#include "gpu/calls/operations.h"

namespace hipx::gpu {

bool isCapturing(Stream stream);

using WaitLimit = std::optional<std::chrono::nanoseconds>;
constexpr int kNotReady = 600;  // hipErrorNotReady

// Until all that a new operation on the stream would wait for has ended. Returns a hipError_t, which is
// kNotReady if the limit came first.
int waitForStream(Stream stream, WaitLimit limit = {});

// For the work that freeing such memory would wait for, on every stream. False if that could not be done.
bool waitLikeFree(int device, bool isOnHost);

}  // namespace hipx::gpu
