#include "gpu/queues/queues.h"

#include <cstdlib>
#include <hipx/generated/api.hpp>
#include <map>

#include "common/exception_barrier.h"
#include "common/forks.h"
#include "common/gaps.h"
#include "common/guarded.h"
#include "gpu/devices/lifecycle.h"
#include "gpu/devices/table_slots.h"
#include "gpu/queues/described_queues.h"
#include "gpu/queues/dispatch_timing.h"
#include "gpu/queues/packets.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;
using CreateQueue = api::hsa_queue_create::Function;
using OnQueueError = void (*)(hsa_status_t, hsa_queue_t*, void*);
using RegisterInterceptor = hsa_status_t(hsa_queue_t*, decltype(&interceptPackets), void*);

std::atomic<Queue*> allQueues{nullptr};
Guarded<uint64_t> lastQueueId;  // its lock is held while a record is claimed

// ROCr's own.
auto& createPlain = displaced<api::hsa_queue_create>;
Displaced<CreateQueue> createInterceptible;
Displaced<RegisterInterceptor> registerInterceptor;

// HSA gives every caller the same cooperative queue, and destroying an intercepted queue destroys what it
// wraps. So each GPU's is wrapped once, and kept.
struct CooperativeQueue {
  hsa_queue_t* wrapper;
  int holds;  // of the program's
};
UntilShutdown<std::map<uint64_t, CooperativeQueue>> cooperativeQueues{InChild::Fresh};

std::atomic<const char*> whyUnseen{nullptr};
std::atomic<const char*> lastReported{nullptr};
std::atomic<bool> areRequired{false};

void reportIfUnseen() {
  const char* reason = whyUnseen;
  if (reason != nullptr && areRequired && lastReported.exchange(reason) != reason)
    reportGap(HIPX_GAP_DEVICE_WORK, "some device work is not seen: %s", reason);
}

bool areLeftAlone() {
  const char* setting = secure_getenv("HIPX_QUEUES");
  return setting != nullptr && strcmp(setting, "0") == 0;
}

// An older queue's GPU is not known yet, and several threads may come across that queue at once.
Queue& claimRecord(const Device* device, hsa_queue_t* handle, bool isOlder) {
  const auto lastId = lastQueueId.lock();
  if (Queue* known = isOlder ? findQueue(handle) : nullptr) return *known;
  Queue* queue = findQueue(nullptr);
  const bool isNew = queue == nullptr;
  if (isNew) queue = new Queue();
  // These allocate, so that packets can be passed on when memory has run out.
  queue->outgoing.reserve(kMostPacketsAtOnce);
  queue->writeIndex.reset(nullptr);
  queue->device = device;
  queue->isOlder = isOlder;
  queue->id = ++*lastId;
  queue->handle = handle;
  if (isNew) {
    queue->next = allQueues;
    allQueues = queue;
  }
  return *queue;
}

// Gives the signal that the queue's packets may still use.
hsa_signal_t releaseRecord(Queue& queue) {
  queue.doorbell = 0;
  *queue.cursor.lock() = {};
  queue.claim(UINT64_MAX);
  const hsa_signal_t signal = queue.room.reset();
  queue.timedDispatches = queue.unguardedDispatches = 0;
  queue.exemptEnded = queue.exemptSubmitted.load();
  queue.writeIndex.reset(nullptr);
  queue.handle = nullptr;
  return signal;
}

// Fails, harmlessly, for a queue that is not interceptible.
bool adopt(hsa_agent_t agent, hsa_queue_t* handle) {
  const hooks::HiddenCalls hidden;
  if (!registerInterceptor.isTaken()) return false;
  Queue* queue = nullptr;
  if (!survives([&] { queue = &claimRecord(deviceOf(agent), handle, false); })) return false;
  if (registerInterceptor(handle, interceptPackets, queue) != HSA_STATUS_SUCCESS) {
    releaseRecord(*queue);
    return false;
  }
  queue->writeIndex.reset(handle);
  // A GPU reads this setting when it first takes up the queue, so it cannot wait until times are wanted.
  real<api::hsa_amd_profiling_set_profiler_enabled>()(handle, 1);
  return true;
}

// In the slot of hsa_amd_queue_intercept_register. ROCr runs the interceptor that was registered last first.
hsa_status_t registerOtherTool(hsa_queue_t* handle, decltype(&interceptPackets) interceptor, void* data) {
  const hsa_status_t status = registerInterceptor(handle, interceptor, data);
  Queue* queue = status == HSA_STATUS_SUCCESS ? findQueue(handle) : nullptr;
  return queue != nullptr ? registerInterceptor(handle, interceptBeforeOtherTools, queue) : status;
}

// In the slot of hsa_amd_queue_intercept_create, so that another tool's queues are seen too.
hsa_status_t createAndAdopt(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type, OnQueueError onError,
                            void* data, uint32_t scratchBytes, uint32_t ldsBytes, hsa_queue_t** queue) {
  const hsa_status_t status =
      createInterceptible(agent, size, type, onError, data, scratchBytes, ldsBytes, queue);
  if (status == HSA_STATUS_SUCCESS) adopt(agent, *queue);
  return status;
}

// In the slot of hsa_queue_create, beneath any other tool's wrapper.
hsa_status_t createIntercepted(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                               OnQueueError onError, void* data, uint32_t scratchBytes, uint32_t ldsBytes,
                               hsa_queue_t** queue) {
  const auto create = [&](const auto& function) {
    return function(agent, size, type, onError, data, scratchBytes, ldsBytes, queue);
  };
  if (!createInterceptible.isTaken() || queue == nullptr) return create(createPlain);
  if (type != HSA_QUEUE_TYPE_COOPERATIVE) return create(createAndAdopt);

  const auto cooperative = cooperativeQueues.lock();
  if (cooperative->count(agent.handle) == 0) {
    if (const hsa_status_t status = create(createAndAdopt)) return status;
    (*cooperative)[agent.handle] = {*queue, 0};
  }
  *queue = (*cooperative)[agent.handle].wrapper;
  (*cooperative)[agent.handle].holds++;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t onQueueCreate(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type, OnQueueError onError,
                           void* data, uint32_t scratchBytes, uint32_t ldsBytes, hsa_queue_t** queue) {
  const hsa_status_t status =
      real<api::hsa_queue_create>()(agent, size, type, onError, data, scratchBytes, ldsBytes, queue);
  if (status != HSA_STATUS_SUCCESS || findQueue(*queue) != nullptr || adopt(agent, *queue)) return status;
  noteUnseenQueue(
      !createInterceptible.isTaken()
          ? "HSA's table is laid out otherwise than this build expects; run `hipx build --rocm DIR`"
          : "another HSA tool, loaded before hipx, makes the queues");
  return status;
}

bool giveBackIfCooperative(const hsa_queue_t* handle) {
  const auto cooperative = cooperativeQueues.lock();
  for (auto& [agent, each] : *cooperative) {
    if (each.wrapper == handle) return each.holds--, true;
  }
  return false;
}

// What has not ended by the limit never will, and must not hold up a flush, a copy or another kernel.
void finishWork(Queue& queue) {
  awaitTimedDispatches(queue);
  SignalWatcher::dropQueue(queue.id);
}

hsa_status_t onQueueDestroy(hsa_queue_t* handle) {
  Queue* queue = handle != nullptr ? findQueue(handle) : nullptr;
  if (queue == nullptr) return real<api::hsa_queue_destroy>()(handle);
  if (giveBackIfCooperative(handle)) return HSA_STATUS_SUCCESS;
  finishWork(*queue);
  const hsa_signal_t signal = releaseRecord(*queue);
  const hsa_status_t status = real<api::hsa_queue_destroy>()(handle);
  recycleSignal(signal);
  return status;
}

// ROCr 7 crashes if it shuts down while a cooperative queue is referenced. Creating one again gives the inner
// queue, and destroying that twice drops the wrapper's reference too. A queue that the program has not
// destroyed is left alone: it may yet be used, if HSA keeps running.
void releaseCooperativeQueues() {
  const auto cooperative = cooperativeQueues.lock();
  for (auto each = cooperative->begin(); each != cooperative->end();) {
    const auto current = each++;
    if (current->second.holds > 0) continue;
    const hsa_agent_t agent{current->first};
    hsa_queue_t* wrapper = cooperative->extract(current).mapped().wrapper;
    if (Queue* queue = findQueue(wrapper)) finishWork(*queue);
    hsa_queue_t* shared = nullptr;
    if (createPlain(agent, wrapper->size, HSA_QUEUE_TYPE_COOPERATIVE, nullptr, nullptr, 0, 0, &shared) != 0)
      continue;
    real<api::hsa_queue_destroy>()(shared);
    real<api::hsa_queue_destroy>()(shared);
  }
}

void forgetQueues() {
  for (Queue* queue = allQueues; queue != nullptr; queue = queue->next) releaseRecord(*queue);
}

void forgetParentsWork() {
  for (Queue* queue = allQueues; queue != nullptr; queue = queue->next) {
    queue->timedDispatches = queue->unguardedDispatches = 0;
  }
}

}  // namespace

void Queue::reserve(Reservation reservation) {
  const auto locked = reserved.lock();
  std::deque<Reservation>& reservations = *locked;
  // Not `insert`, which on an empty deque adds at the front, and allocates each time.
  reservations.push_back(std::move(reservation));
  for (size_t at = reservations.size() - 1; at > 0 && reservations[at - 1].index > reservations[at].index;
       at--)
    std::swap(reservations[at - 1], reservations[at]);
  hasReservations.store(true, std::memory_order_release);
}

Reservation Queue::claim(uint64_t index) {
  while (hasReservations.load(std::memory_order_acquire)) {
    Reservation earliest;  // released only after the lock
    const auto locked = reserved.lock();
    std::deque<Reservation>& reservations = *locked;
    if (reservations.empty() || reservations.front().index > index) break;
    earliest = std::move(reservations.front());
    reservations.pop_front();
    hasReservations.store(!reservations.empty(), std::memory_order_release);
    if (earliest.index == index) return earliest;
  }
  return {};
}

Queue* firstQueue() { return allQueues; }

Queue* findQueue(const hsa_queue_t* handle) {
  Queue* queue = allQueues;
  while (queue != nullptr && queue->handle != handle) queue = queue->next;
  return queue;
}

Queue* olderQueue(const hsa_queue_t* handle) {
  if (Queue* known = findQueue(handle)) return known->isOlder ? known : nullptr;
  const bool mayBeOlder = !attach::isSeenFromStart(attach::Library::Hsa) &&
                          displaced<api::hsa_signal_store_screlease>.isTaken() && !areSomeQueuesUnseen();
  if (!mayBeOlder || (handle->features & HSA_QUEUE_FEATURE_KERNEL_DISPATCH) == 0) return nullptr;
  return &claimRecord(nullptr, const_cast<hsa_queue_t*>(handle), true);
}

void requireQueues() {
  areRequired = true;
  reportIfUnseen();
}

void noteUnseenQueue(const char* reason) {
  whyUnseen = reason;
  reportIfUnseen();
}

bool areSomeQueuesUnseen() { return whyUnseen != nullptr; }

// If hipx saw such a queue being made, it has given a better reason already.
void noteForeignQueue() {
  if (areSomeQueuesUnseen()) return;
  noteUnseenQueue(displaced<api::hsa_signal_store_screlease>.isTaken()
                      ? "its queue was made neither by hsa_queue_create nor by hsa_amd_queue_create"
                      : "its queue was made before hipx arrived, and another HSA tool holds the doorbells");
}

bool takeQueueSlots() {
  if (areLeftAlone()) return false;
  registerInterceptor.take(release::slots::hsa_amd_queue_intercept_register, registerOtherTool);
  createInterceptible.take(release::slots::hsa_amd_queue_intercept_create, createAndAdopt);
  takeSlot<api::hsa_queue_create>(createIntercepted);
  takeWriteIndexSlots();
  takeDescribedQueueSlot();
  return true;
}

void interceptQueues() {
  hooks::aroundRest([] { lastReported = nullptr; });
  if (areLeftAlone()) return noteUnseenQueue("HIPX_QUEUES is 0");
  onHsaPhase(HsaPhase::BeforeShutdown, releaseCooperativeQueues);
  onHsaPhase(HsaPhase::ShutDown, forgetQueues);
  inForkedChild(ForkStage::Queues, forgetParentsWork);
  hooks::wrapReal<api::hsa_queue_create>(onQueueCreate);
  hooks::wrapReal<api::hsa_queue_destroy>(onQueueDestroy);
}

}  // namespace hipx::gpu
