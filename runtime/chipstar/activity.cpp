// Device activity on chipStar: each launch, copy and fill gets an event before it and one behind it, and a
// thread of hipx's reads their times once the stream has passed them.
#include "chipstar/activity.h"

#include <cmath>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <hipx/generated/api.hpp>
#include <map>
#include <optional>
#include <thread>

#include "chipstar/streams.h"
#include "common/background_thread.h"
#include "common/boot_time.h"
#include "common/exception_barrier.h"
#include "common/guarded.h"
#include "gpu/activity/delivery.h"
#include "gpu/activity/transfers.h"
#include "gpu/calls/launched_kernels.h"
#include "hooks/handles.h"
#include "hooks/process_end.h"

namespace hipx::chipstar {
namespace {

using namespace std::chrono_literals;
using namespace gpu;
using hooks::real;

// One that is dropped without `destroy` is left to chipStar, which may be gone by then.
struct Event {
  hipEvent_t handle = nullptr;

  bool record(Stream stream) {
    return (handle != nullptr || real<api::hipEventCreate>()(&handle) == hipSuccess) &&
           real<api::hipEventRecord>()(handle, stream) == hipSuccess;
  }
  bool await() const { return real<api::hipEventSynchronize>()(handle) == hipSuccess; }
  void destroy() {
    if (handle != nullptr) (void)real<api::hipEventDestroy>()(std::exchange(handle, nullptr));
  }

  std::optional<uint64_t> nanosecondsSince(const Event& earlier) const {
    float milliseconds = 0;
    if (real<api::hipEventElapsedTime>()(&milliseconds, earlier.handle, handle) != hipSuccess) return {};
    return std::llround(std::max(milliseconds, 0.0F) * 1e6);
  }
};

// HIP gives only the time between two events. This one ties the device's clock to the host's.
struct Anchor {
  Event event;
  uint64_t time = 0;

  // The first try also pays for whatever the stream sets up.
  void renew() {
    time = 0;
    Stream stream = ownStream();
    for (int tries = 0; tries < 2 && stream != nullptr; tries++) {
      const uint64_t before = bootTime();
      time = event.record(stream) && event.await() ? before + (bootTime() - before) / 2 : 0;
    }
  }
};

struct Piece {
  std::shared_ptr<ActivityRecord> record;
  Stream stream = nullptr;
  int device = 0;
  Event start;
  Event end;
  Milestone passed;
  // So that no other thread's work gets between the two events.
  std::unique_lock<std::recursive_timed_mutex> turn;
};

struct Timing {
  std::condition_variable added;
  std::map<uint64_t, std::deque<std::unique_ptr<Piece>>> byStream;
  std::map<int, Anchor> anchors;  // by device
  size_t inCalls = 0;
  bool hasThread = false;
};
Guarded<Timing> allTiming{InChild::Fresh};
Guarded<std::recursive_timed_mutex> submitting{InChild::Fresh};

void readTimes(Piece& piece, const Anchor& anchor) {
  const hooks::HiddenCalls hidden;
  const auto start = piece.end.await() ? piece.start.nanosecondsSince(anchor.event) : std::nullopt;
  const auto duration = start ? piece.end.nanosecondsSince(piece.start) : std::nullopt;
  if (start && duration) piece.record->endPiece({anchor.time + *start, anchor.time + *start + *duration});
  piece.start.destroy();
  piece.end.destroy();
}

void* readForEver(void*) {
  for (;;) {
    auto timing = allTiming.lock();
    timing->added.wait(timing, [&] { return !timing->byStream.empty(); });
    for (auto each = timing->byStream.begin(); each != timing->byStream.end();) {
      auto& pieces = each->second;
      for (; !pieces.empty() && pieces.front()->passed.isReached(); pieces.pop_front())
        readTimes(*pieces.front(), timing->anchors[pieces.front()->device]);
      each = pieces.empty() ? timing->byStream.erase(each) : std::next(each);
    }
    timing.unlock();
    std::this_thread::sleep_for(1ms);
  }
}

// A float of milliseconds gets coarse, and clocks drift apart. But an anchor must precede all that it times.
bool anchorForNewPiece(int device) {
  constexpr uint64_t kGoodForNanoseconds = 1'000'000'000;
  const auto timing = allTiming.lock();
  Anchor& anchor = timing->anchors[device];
  const bool isIdle = timing->byStream.empty() && timing->inCalls == 0;
  if (anchor.time == 0 || (isIdle && bootTime() - anchor.time > kGoodForNanoseconds)) anchor.renew();
  if (!timing->hasThread) timing->hasThread = startBackgroundThread("hipx-timing", persistently<readForEver>);
  timing->inCalls++;
  return anchor.time != 0 && timing->hasThread;
}

std::shared_ptr<ActivityRecord> recordOfLaunch(const Submitter& submitter, const Operands& operands) {
  awaitRoomForActivity();
  auto record = ActivityRecord::open(HIPX_ACTIVITY_KERNEL, submitter, {});
  const Launch launch = describeLaunch(operands);
  record->name = record->mangled_name = "(unknown kernel)";
  if (const LaunchedKernel* launched = kernelOf(launch, 0)) {
    record->name = launched->kernel.name.c_str();
    record->mangled_name = launched->kernel.mangledName.c_str();
    record->kernel_id = launched->kernel.id;
    record->static_lds = launched->kernel.ldsSize;
  }
  for (int axis = 0; axis < 3; axis++) {
    record->block[axis] = launch.block[axis];
    record->grid[axis] = launch.grid[axis] * launch.block[axis];
  }
  record->lds = record->static_lds + launch.dynamicLds;
  return record;
}

// Null if the call gives the device nothing to do now.
std::unique_ptr<Piece> begin(const Submitter& submitter, const Operands& operands) {
  const bool isLaunch = operands.traits().meaning == Meaning::Launch;
  auto piece = std::make_unique<Piece>();
  piece->record = isLaunch ? recordOfLaunch(submitter, operands) : submitter.transfer;
  piece->stream = submitter.stream.handle;
  const bool isOnHost = operands.get(Role::Direction, hipMemcpyDefault) == hipMemcpyHostToHost;
  if (piece->record == nullptr || isCapturing(piece->stream)) return nullptr;
  if (!isLaunch && (isOnHost || piece->record->bytes == 0)) return nullptr;

  piece->device = deviceOf(nullptr);
  // Not for ever: a longjmp may have taken another thread out of its call.
  piece->turn = std::unique_lock(submitting.withoutLock(), 1s);
  if (!anchorForNewPiece(piece->device) || !piece->start.record(piece->stream)) piece->start.destroy();
  return piece;
}

// A record that has a piece without times counts as lost.
void end(std::unique_ptr<Piece> piece, bool wasSubmitted) {
  static std::atomic<uint64_t> lastDispatchId{0};
  ActivityRecord& record = *piece->record;
  if (wasSubmitted) {
    record.addPiece();
    record.gpu = deviceWithOrdinal(piece->device);
    if (record.kind == HIPX_ACTIVITY_KERNEL) record.dispatch_id = ++lastDispatchId;
  }
  const bool isTimed = wasSubmitted && piece->start.handle != nullptr && piece->end.record(piece->stream) &&
                       piece->passed.place(piece->stream) == hipSuccess;
  const auto turn = std::move(piece->turn);
  const auto timing = allTiming.lock();
  timing->inCalls--;
  if (!isTimed) return piece->start.destroy(), piece->end.destroy();
  timing->byStream[record.stream_id].push_back(std::move(piece));
  timing->added.notify_one();
}

void observe(Submitter& submitter, hipx_call* call, const hipx_site* site, bool hasReturned) {
  const hooks::Function& function = hooks::functionOf(*site);
  if (submitter.isHidden || traitsOf(function) == nullptr) return;
  auto*& piece = *static_cast<Piece**>(hipx_call_state(call, &allTiming, sizeof(void*)));
  const hooks::HiddenCalls hidden;
  const Operands operands(function, call);
  if (operands.has(Role::Graph)) {
    if (hasReturned && succeeded(call) && !activityListeners.empty())
      reportGap(HIPX_GAP_DEVICE_WORK,
                "on chipStar, the kernels, copies and fills of a graph have no records");
    return;
  }
  if (piece != nullptr) end(std::unique_ptr<Piece>(std::exchange(piece, nullptr)), succeeded(call));
  followTransfer(submitter, call, site, hasReturned);
  if (!hasReturned && !activityListeners.empty()) piece = begin(submitter, operands).release();
}

}  // namespace

void finishActivity() {
  flushBeforeEnd();
  const auto timing = allTiming.lock();
  timing->byStream.clear();
  timing->anchors.clear();
}

}  // namespace hipx::chipstar

namespace hipx::gpu {

// There are no packets, no counters, and no thread that waits for longer than it must.
void followPacketWriters() {}
counters::CounterSet* countersForLaunch() { return nullptr; }
void hurryTiming() {}

}  // namespace hipx::gpu

hipx_handle hipx_on_activity(const hipx_listener* listener) {
  using namespace hipx;
  if (!hooks::isWhole(listener)) return 0;
  [[maybe_unused]] static const bool isInstalled = [] {
    gpu::observeSubmitters(chipstar::observe);
    // Once while the tools' own objects are alive, and again for what destructors have launched.
    std::atexit(gpu::flushBeforeEnd);
    hooks::atVeryEnd(gpu::flushBeforeEnd);
    return true;
  }();
  const hipx_handle tracking = gpu::trackSubmitters();
  const hipx_handle listening = gpu::addActivityListener(*listener);
  return hooks::issueHandle([tracking, listening] {
    hipx_remove(listening);
    hipx_remove(tracking);
  });
}
