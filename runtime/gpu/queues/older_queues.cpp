#include "gpu/queues/older_queues.h"

#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>

#include <hipx/generated/api.hpp>
#include <map>
#include <thread>

#include "common/background_thread.h"
#include "common/exception_barrier.h"
#include "common/gaps.h"
#include "gpu/devices/lifecycle.h"
#include "gpu/devices/table_slots.h"
#include "gpu/kernels/kernels.h"
#include "gpu/queues/dispatch_timing.h"
#include "hooks/function.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using namespace std::chrono_literals;

struct Timed {
  hsa_signal_t own;
  bool isBorrowing;
  bool waitsForEarlier;  // it has the barrier bit
};

struct Timings {
  std::map<uint64_t, std::deque<Timed>> byQueue;
  std::map<uint64_t, hsa_signal_t> borrowers;  // by the program's signal

  void clear() { *this = {}; }
};
UntilShutdown<Timings> allTimings{InChild::Fresh};

Guarded<bool> hasSweeper{InChild::Fresh};
std::atomic<bool> areAnyWatched{false};
std::atomic<bool> areAnyBorrowed{false};

amd_queue_t& fieldsOf(const hsa_queue_t* queue) {
  return *reinterpret_cast<amd_queue_t*>(const_cast<hsa_queue_t*>(queue));
}

amd_signal_t& fieldsOf(hsa_signal_t signal) { return *reinterpret_cast<amd_signal_t*>(signal.handle); }

uint64_t readIndexOf(const hsa_queue_t* queue) {
  return __atomic_load_n(&fieldsOf(queue).read_dispatch_id, __ATOMIC_ACQUIRE);
}

uint64_t writeIndexOf(const hsa_queue_t* queue) {
  return __atomic_load_n(&fieldsOf(queue).write_dispatch_id, __ATOMIC_SEQ_CST);
}

Packet& packetAt(const hsa_queue_t* queue, uint64_t index) {
  return static_cast<Packet*>(queue->base_address)[index & (queue->size - 1)];
}

void endWithoutTimes(hsa_signal_t own) {
  countGap(HIPX_GAP_DEVICE_WORK, 1,
           "a kernel in a queue from before hipx arrived has a record, but no times");
  fieldsOf(own).start_ts = fieldsOf(own).end_ts = 0;
  storeSignal(own, 0);
}

void endLike(hsa_signal_t programs, hsa_signal_t own) {
  if (loadSignal(programs) > 0) return endWithoutTimes(own);
  fieldsOf(own).start_ts = fieldsOf(programs).start_ts;
  fieldsOf(own).end_ts = fieldsOf(programs).end_ts;
  storeSignal(own, 0);
}

// Without a hold, the GPU may be quicker. It had read the first packet before it got its signal, if one that
// waits for it has ended.
void endIfPassedOver(const std::deque<Timed>& timed) {
  constexpr size_t kMostLookedAt = 16;
  for (size_t later = 1; later < std::min(timed.size(), kMostLookedAt); later++) {
    if (!timed[later].waitsForEarlier || loadSignal(timed[later].own) > 0) continue;
    if (!timed.front().isBorrowing && loadSignal(timed.front().own) > 0) endWithoutTimes(timed.front().own);
    return;
  }
}

void checkTimings() {
  const auto timings = allTimings.lock();
  for (auto each = timings->borrowers.begin(); each != timings->borrowers.end();) {
    const bool hasEnded = loadSignal({each->first}) <= 0;
    if (hasEnded) endLike({each->first}, each->second);
    each = hasEnded ? timings->borrowers.erase(each) : std::next(each);
  }
  areAnyBorrowed = !timings->borrowers.empty();
  for (const auto& [id, timed] : timings->byQueue) endIfPassedOver(timed);
}

bool isFilled(const hsa_queue_t* queue, uint64_t index) {
  // Until the GPU has read that far, the place holds a packet of the last lap.
  return index < readIndexOf(queue) + queue->size &&
         (__atomic_load_n(&packetAt(queue, index).header, __ATOMIC_ACQUIRE) & 0xff) !=
             HSA_PACKET_TYPE_INVALID;
}

// Nothing tells a queue's GPU before ROCm 6.2, but each kernel is loaded on just one.
void processInPlace(Queue& queue, uint64_t index, bool isHeld) {
  Packet& inRing = packetAt(queue.handle, index);
  Submission submission{queue, inRing, queue.claim(index), {}, {}, {}};
  submission.inRing = &inRing;
  submission.isHeld = isHeld;
  hsa_kernel_dispatch_packet_t& dispatch = submission.packet.dispatch;
  if (submission.isDispatch() && queue.device == nullptr) {
    const Kernel* kernel = kernelAt(dispatch.kernel_object);
    if (kernel == nullptr)
      return reportGap(HIPX_GAP_DEVICE_WORK,
                       "a kernel that hipx does not know ran on a GPU that it cannot tell");
    queue.device = deviceOf(kernel->agent);
  }
  process(submission);
  if (!isHeld || !submission.isDispatch()) return;
  dispatch.completion_signal = inRing.dispatch.completion_signal;
  inRing = submission.packet;
}

void release(Packet& hold) {
  std::memset(reinterpret_cast<char*>(&hold) + sizeof hold.header, 0, sizeof hold - sizeof hold.header);
  __builtin_ia32_sfence();  // a ring can lie in the GPU's memory, to which stores are not ordered
  __atomic_store_n(&hold.header, HSA_PACKET_TYPE_BARRIER_AND, __ATOMIC_RELEASE);
}

// Takes all that has been filled, in order. Where another thread has yet to fill a place, the GPU waits too,
// and that thread goes on from there. True if a hold was released.
bool advance(Queue& queue, Queue::Cursor& cursor) {
  const hsa_queue_t* handle = queue.handle;
  if (const uint64_t read = readIndexOf(handle); read > cursor.next) {
    if (areSubmittersTracked())
      countGap(HIPX_GAP_DEVICE_WORK, read - cursor.next,
               "the GPU took a packet from a queue from before hipx arrived, and hipx had not seen it yet");
    queue.claim(read - 1);
    cursor.next = read;
  }
  auto passed = cursor.holds.begin();
  for (const uint64_t end = writeIndexOf(handle); cursor.next < end; cursor.next++) {
    const bool isHold = passed != cursor.holds.end() && *passed == cursor.next;
    if (!isFilled(handle, cursor.next + (isHold ? 1 : 0))) break;
    if (isHold)
      ++passed;
    else
      survives([&] { processInPlace(queue, cursor.next, passed != cursor.holds.begin()); });
  }
  const bool releasesAny = passed != cursor.holds.begin();
  for (; cursor.holds.begin() != passed; cursor.holders--)
    release(packetAt(handle, cursor.holds.extract(cursor.holds.begin()).value()));
  return releasesAny;
}

// For a program that rings the doorbell without HSA's functions. It also ends the watch of each queue.
void* sweep(void*) {
  for (;; std::this_thread::sleep_for(2ms)) {
    const hooks::HiddenCalls hidden;
    const auto isSweeping = hasSweeper.lock();
    bool areAnyLeft = false;
    for (Queue* queue = firstQueue(); queue != nullptr; queue = queue->next) {
      const auto cursor = queue->cursor.lock();
      if (cursor->isValid && !cursor->holds.empty() && advance(*queue, *cursor))
        displaced<api::hsa_signal_store_screlease>(hsa_signal_t{queue->doorbell},
                                                   static_cast<int64_t>(cursor->next - 1));
      if (cursor->isValid && cursor->holders == 0 && !areSubmittersTracked()) {
        queue->doorbell = 0;
        *cursor = {};
        queue->claim(UINT64_MAX);
      }
      areAnyLeft = areAnyLeft || cursor->isValid;
    }
    *isSweeping = areAnyLeft;
    if (!areAnyLeft) return nullptr;
  }
}

void startWatching(Queue& queue, Queue::Cursor& cursor) {
  hsa_queue_t* handle = queue.handle;
  // In this order, so that whoever reserves a later place finds the doorbell watched.
  areAnyWatched = true;
  queue.doorbell = handle->doorbell_signal.handle;
  cursor.isValid = true;
  cursor.next = writeIndexOf(handle);
  if ((fieldsOf(handle).queue_properties & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING) != 0) return;
  // HIP turns it on for all its queues.
  hooks::real<api::hsa_amd_profiling_set_profiler_enabled>()(handle, 1);
  reportGap(HIPX_GAP_DEVICE_WORK,
            "a queue from before hipx arrived had profiling off, and a GPU may not time its kernels");
}

}  // namespace

Queue* watchIfOlder(const hsa_queue_t* handle, uint64_t places) {
  Queue* queue = olderQueue(handle);
  if (queue == nullptr) return nullptr;
  // With a hold, a reservation that fills the ring could never be written.
  const bool holds = places != 0 && places < handle->size / 2;
  auto cursor = queue->cursor.lock();
  const bool isNew = !cursor->isValid;
  if (isNew) startWatching(*queue, *cursor);
  if (holds) cursor->holders++;
  cursor.unlock();
  if (isNew) {
    const auto isSweeping = hasSweeper.lock();
    *isSweeping = *isSweeping || startBackgroundThread("hipx-queues", persistently<sweep>);
  }
  return holds ? queue : nullptr;
}

void placeHold(Queue& queue, uint64_t index) { queue.cursor.lock()->holds.insert(index); }

void beforeStore(hsa_signal_t signal) {
  if (!areAnyWatched.load(std::memory_order_relaxed) || signal.handle == 0) return;
  for (Queue* queue = firstQueue(); queue != nullptr; queue = queue->next) {
    if (queue->doorbell != signal.handle) continue;
    const hooks::HiddenCalls hidden;
    const auto cursor = queue->cursor.lock();
    if (cursor->isValid) advance(*queue, *cursor);
  }
}

void stopBorrowing(hsa_signal_t programs) {
  if (!areAnyBorrowed.load(std::memory_order_acquire)) return;
  const auto timings = allTimings.lock();
  if (const auto borrower = timings->borrowers.extract(programs.handle)) endLike(programs, borrower.mapped());
}

EndAction timeInPlace(const Submission& submission, hsa_signal_t own) {
  timingWatcher().afterEachCheck(checkTimings);
  const hsa_signal_t programs = submission.packet.dispatch.completion_signal;
  const uint64_t queueId = submission.queue.id;
  const auto timings = allTimings.lock();
  timings->byQueue[queueId].push_back(
      {own, programs.handle != 0, (submission.packet.header & kBarrierBit) != 0});
  if (programs.handle != 0) {
    timings->borrowers[programs.handle] = own;
    areAnyBorrowed = true;
  } else {
    __atomic_store_n(&submission.inRing->dispatch.completion_signal.handle, own.handle, __ATOMIC_SEQ_CST);
  }
  return {[queueId](const DeviceTimes&) { allTimings.lock()->byQueue[queueId].pop_front(); }};
}

}  // namespace hipx::gpu
