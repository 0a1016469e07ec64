#include "gpu/calls/streams.h"

#include <hipx/generated/api.hpp>

#include "common/polling.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {

using hooks::real;

static_assert(kNotReady == hipErrorNotReady);

namespace {

hipError_t waitForEvent(hipEvent_t event, WaitLimit limit) {
  hipError_t status = limit ? hipErrorNotReady : real<api::hipEventSynchronize>()(event);
  // HIP 5.7 refuses to wait while any stream is capturing, whatever the mode.
  if (status != hipErrorNotReady && status != hipErrorStreamCaptureUnsupported) return status;
  const auto hasEnded = [&] { return (status = real<api::hipEventQuery>()(event)) != hipErrorNotReady; };
  pollUntil(hasEnded, limit.value_or(std::chrono::nanoseconds::max()));
  return status;
}

}  // namespace

bool isCapturing(Stream stream) {
  if (stream == nullptr) return false;
  const hooks::HiddenCalls hidden;
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  return real<api::hipStreamIsCapturing>()(stream, &status) == hipSuccess &&
         status != hipStreamCaptureStatusNone;
}

// An event, unlike hipStreamSynchronize, also waits for the default stream where the stream's work would.
int waitForStream(Stream stream, WaitLimit limit) {
  const hooks::HiddenCalls hidden;
  const CurrentDevice current(deviceOf(stream));
  // In any other mode, waiting ruins the captures of other streams.
  hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
  (void)real<api::hipThreadExchangeStreamCaptureMode>()(&mode);
  hipEvent_t event = nullptr;
  hipError_t status = real<api::hipEventCreateWithFlags>()(&event, hipEventDisableTiming);
  if (status == hipSuccess) status = real<api::hipEventRecord>()(event, stream);
  if (status == hipSuccess) status = waitForEvent(event, limit);
  if (event != nullptr) (void)real<api::hipEventDestroy>()(event);
  (void)real<api::hipThreadExchangeStreamCaptureMode>()(&mode);
  return status;
}

}  // namespace hipx::gpu
