#include "gpu/calls/stream_ids.h"

#include <hipx/abi/activity.h>

#include <algorithm>
#include <climits>
#include <hipx/generated/api.hpp>
#include <map>

#include "common/guarded.h"
#include "gpu/devices/devices.h"
#include "hooks/registry.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

constexpr int kAnyDevice = -1;

// A created stream is known by its handle. A default stream is known by its GPU and by its owner, which is
// the thread's state for a thread's own stream, and null for the one that all threads share.
using Key = std::pair<const void*, int>;

struct Ids : std::map<Key, uint64_t> {
  uint64_t last = 0;

  uint64_t of(const Key& key) {
    uint64_t& id = (*this)[key];
    return id != 0 ? id : id = ++last;
  }
};
Guarded<Ids> allIds;
std::atomic<uint64_t> changes{1};  // of what a handle stands for

uint64_t idOfThreadsOwn(int device) {
  thread_local bool isNewThread = true;
  const void* owner = &hooks::currentThread();
  const auto ids = allIds.lock();
  // A new thread takes over the state of one that has ended, but not its streams.
  if (std::exchange(isNewThread, false))
    ids->erase(ids->lower_bound({owner, INT_MIN}), ids->upper_bound({owner, INT_MAX}));
  return ids->of({owner, device});
}

// Asking HIP before it has started would start it, hidden from tools. The first GPU is current then.
int currentDevice() {
  if (!hooks::currentThread().knowsLastError) return 0;
  const auto isGpu = [](const Device& device) { return device.isGpu; };
  return std::count_if(devices().begin(), devices().end(), isGpu) > 1 ? deviceOf(nullptr) : 0;
}

// Each of these functions has the place for the new handle first. hipDeviceReset destroys streams too, so the
// handle may still have an id.
int leaveCreate(hipx_call* call, const hipx_site*) {
  if (!succeeded(call)) return 0;
  const detail::Preserved preserved(*call->thread);
  const auto ids = allIds.lock();
  ids->insert_or_assign({*hooks::argumentsOf<api::hipStreamCreate>(call).stream, kAnyDevice}, ++ids->last);
  changes++;
  return 0;
}

// Before the call: after it, another thread may have been given the same handle.
int enterDestroy(hipx_call* call, const hipx_site*) {
  const detail::Preserved preserved(*call->thread);
  allIds.lock()->erase({hooks::argumentsOf<api::hipStreamDestroy>(call).stream, kAnyDevice});
  changes++;
  return 0;
}

}  // namespace

void trackStreams() {
  [[maybe_unused]] static const bool areHooked = [] {
    hooks::track<nullptr, leaveCreate>(hooks::findFunctions("hipStreamCreate*, hipExtStreamCreate*"));
    hooks::track<enterDestroy, nullptr>(hooks::findFunctions(api::hipStreamDestroy::name));
    return true;
  }();
}

uint64_t streamIdOf(Stream stream) {
  if (stream == hipStreamPerThread) return idOfThreadsOwn(currentDevice());
  const Key key = isDefaultStream(stream) ? Key{nullptr, currentDevice()} : Key{stream, kAnyDevice};
  // A thread mostly stays on one stream, and so need not take the lock.
  static thread_local struct {
    const void* stream;
    int device;
    uint64_t id, changes;
  } last;
  if (const uint64_t now = changes; last.changes != now || Key{last.stream, last.device} != key)
    last = {key.first, key.second, allIds.lock()->of(key), now};
  return last.id;
}

uint64_t streamIdOfWorker() { return idOfThreadsOwn(kAnyDevice); }

}  // namespace hipx::gpu

uint64_t hipx_stream_id(void* stream) {
  const hipx::detail::Preserved preserved(hipx::hooks::currentThread());
  hipx::gpu::trackStreams();
  return hipx::gpu::streamIdOf(static_cast<hipx::gpu::Stream>(stream));
}
