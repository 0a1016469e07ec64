#include "chipstar/streams.h"

#include <hipx/generated/api.hpp>
#include <map>

#include "chipstar/devices.h"
#include "common/guarded.h"
#include "common/polling.h"
#include "hooks/registry.h"

namespace hipx::chipstar {
namespace {

using hooks::real;

// The streams that the program has made, and whether each is capturing.
Guarded<std::map<gpu::Stream, bool>> programStreams;

// Each of these functions has the place for the new handle first.
int afterCreate(hipx_call* call, const hipx_site*) {
  if (gpu::succeeded(call))
    programStreams.lock()->insert_or_assign(*hooks::argumentsOf<api::hipStreamCreate>(call).stream, false);
  return 0;
}

// Before the call: after it, another thread may have been given the same handle.
int beforeDestroy(hipx_call* call, const hipx_site*) {
  programStreams.lock()->erase(hooks::argumentsOf<api::hipStreamDestroy>(call).stream);
  return 0;
}

// Both functions have their stream first.
template <bool IsCapturing>
int afterCaptureCall(hipx_call* call, const hipx_site*) {
  if (gpu::succeeded(call))
    programStreams.lock()->insert_or_assign(hooks::argumentsOf<api::hipStreamDestroy>(call).stream,
                                            IsCapturing);
  return 0;
}

struct Own {
  gpu::Stream stream = nullptr;
  void* nonZeroWord = nullptr;  // on the device
};
Guarded<std::map<int, Own>> ownByDevice{InChild::Fresh};

Own own() {
  const int device = gpu::deviceOf(nullptr);
  const auto all = ownByDevice.lock();
  if (const auto found = all->find(device); found != all->end()) return found->second;
  noteDeviceUse();
  Own made;
  const uint32_t one = 1;
  const bool isMade =
      real<api::hipStreamCreateWithFlags>()(&made.stream, hipStreamNonBlocking) == hipSuccess &&
      real<api::hipMalloc>()(&made.nonZeroWord, sizeof one) == hipSuccess &&
      real<api::hipMemcpyAsync>()(made.nonZeroWord, &one, sizeof one, hipMemcpyHostToDevice, made.stream) ==
          hipSuccess &&
      real<api::hipStreamSynchronize>()(made.stream) == hipSuccess;
  return (*all)[device] = isMade ? made : Own{};
}

}  // namespace

void followStreams() {
  using hooks::findFunctions, hooks::track;
  track<nullptr, afterCreate>(findFunctions("hipStreamCreate*, hipExtStreamCreate*"));
  track<beforeDestroy, nullptr>(findFunctions("hipStreamDestroy"));
  track<nullptr, afterCaptureCall<true>>(findFunctions("hipStreamBeginCapture"));
  track<nullptr, afterCaptureCall<false>>(findFunctions("hipStreamEndCapture"));
}

gpu::Stream ownStream() { return own().stream; }

// chipStar warns of a stream that is left at exit. But destroying one waits for all of the device's work, and
// a program may exit while a kernel runs.
void releaseOwnStreams() {
  if (ownByDevice.lock()->empty()) return;
  std::map<gpu::Stream, bool> streams = *programStreams.lock();
  streams.emplace(nullptr, false);
  const bool areIdle = std::all_of(streams.begin(), streams.end(), [](const auto& each) {
    return each.second || gpu::waitForStream(each.first, std::chrono::seconds(1)) == hipSuccess;
  });
  const std::map<int, Own> all = std::exchange(*ownByDevice.lock(), {});
  for (const auto& [device, made] : all) {
    if (!areIdle || made.stream == nullptr) continue;
    const gpu::CurrentDevice current(device);
    (void)real<api::hipStreamDestroy>()(made.stream);
    (void)real<api::hipFree>()(made.nonZeroWord);
  }
}

// The word is given up if the device may write it yet.
Milestone::~Milestone() {
  if (isReached()) delete word_;
}

int Milestone::place(gpu::Stream stream) {
  const void* source = own().nonZeroWord;
  if (source == nullptr) return hipErrorOutOfMemory;
  word_ = new std::atomic<uint32_t>(0);
  return real<api::hipMemcpyAsync>()(word_, source, sizeof *word_, hipMemcpyDeviceToHost, stream);
}

}  // namespace hipx::chipstar

namespace hipx::gpu {

bool isCapturing(Stream stream) {
  const auto streams = chipstar::programStreams.lock();
  const auto found = streams->find(stream);
  return found != streams->end() && found->second;
}

int waitForStream(Stream stream, WaitLimit limit) {
  const hooks::HiddenCalls hidden;
  const CurrentDevice current(deviceOf(stream));
  // Being work of the stream's own, it also waits for the default stream where the program's would.
  chipstar::Milestone milestone;
  if (const int status = milestone.place(stream); status != hipSuccess) return status;
  // A stream that has failed never gets there, and only waiting in chipStar tells that.
  if (!limit) return hooks::real<api::hipStreamSynchronize>()(stream);
  return pollUntil([&] { return milestone.isReached(); }, *limit) ? hipSuccess : kNotReady;
}

}  // namespace hipx::gpu
