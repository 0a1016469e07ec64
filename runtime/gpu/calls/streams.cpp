#include "gpu/calls/streams.h"

#include <hipx/generated/api.hpp>

#include "common/polling.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {

using hooks::real;

static_assert(kNotReady == hipErrorNotReady);

namespace {

// In any other mode, waiting ruins the captures of other streams.
class RelaxedCapture {
 public:
  RelaxedCapture() { exchange(); }
  ~RelaxedCapture() { exchange(); }

 private:
  void exchange() { (void)real<api::hipThreadExchangeStreamCaptureMode>()(&mode_); }

  hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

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
  const RelaxedCapture relaxed;
  hipEvent_t event = nullptr;
  hipError_t status = real<api::hipEventCreateWithFlags>()(&event, hipEventDisableTiming);
  if (status == hipSuccess) status = real<api::hipEventRecord>()(event, stream);
  if (status == hipSuccess) status = waitForEvent(event, limit);
  if (event != nullptr) (void)real<api::hipEventDestroy>()(event);
  return status;
}

// hipDeviceSynchronize would ruin any capture, whatever the mode. So this frees a byte of its own.
bool waitLikeFree(int device, bool isOnHost) {
  const hooks::HiddenCalls hidden;
  const CurrentDevice current(device);
  const RelaxedCapture relaxed;
  void* byte = nullptr;
  if (isOnHost)
    return real<api::hipHostMalloc>()(&byte, 1, 0) == hipSuccess &&
           real<api::hipHostFree>()(byte) == hipSuccess;
  return real<api::hipMalloc>()(&byte, 1) == hipSuccess && real<api::hipFree>()(byte) == hipSuccess;
}

}  // namespace hipx::gpu
