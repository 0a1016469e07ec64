#include "gpu/queues/queues.h"

#include <cstdlib>
#include <hipx/generated/api.hpp>
#include <map>

#include "attach/dispatch_tables.h"
#include "common/exception_barrier.h"
#include "common/forks.h"
#include "common/guarded.h"
#include "common/messages.h"
#include "gpu/devices/lifecycle.h"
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

// ROCr's own, from the slots that hipx has taken.
std::atomic<CreateQueue*> createPlain{nullptr};
std::atomic<CreateQueue*> createInterceptible{nullptr};

// HSA gives every caller the same cooperative queue, and destroying an intercepted queue destroys what it
// wraps. So each GPU's is wrapped once, and kept.
struct CooperativeQueue {
  hsa_queue_t* wrapper;
  int holds;  // of the program's
};
UntilShutdown<std::map<uint64_t, CooperativeQueue>> cooperativeQueues{InChild::Fresh};

std::atomic<const char*> whyUnseen{nullptr};
std::atomic<bool> areRequired{false};

void warnIfUnseen() {
  static std::atomic<bool> hasWarned{false};
  const char* reason = whyUnseen;
  if (reason != nullptr && areRequired && !hasWarned.exchange(true))
    warn("some device work is not seen: %s", reason);
}

void noteUnseen(const char* reason) {
  const char* none = nullptr;
  whyUnseen.compare_exchange_strong(none, reason);
  warnIfUnseen();
}

const attach::LoadedObject& runtime() { return attach::attachmentOf(attach::Library::Hsa).object; }

Queue& claimRecord(hsa_agent_t agent, hsa_queue_t* handle) {
  const Device* device = deviceOf(agent);
  const auto lastId = lastQueueId.lock();
  Queue* queue = findQueue(nullptr);
  const bool isNew = queue == nullptr;
  if (isNew) queue = new Queue();
  queue->outgoing.reserve(kMostPacketsAtOnce);  // so that packets can be passed on when memory has run out
  queue->device = device;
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
  queue.claim(UINT64_MAX);
  const hsa_signal_t signal = queue.room.reset();
  queue.timedDispatches = queue.unguardedDispatches = 0;
  queue.handle = nullptr;
  return signal;
}

// Fails, harmlessly, for a queue that is not interceptible.
bool adopt(hsa_agent_t agent, hsa_queue_t* handle) {
  const hooks::HiddenCalls hidden;
  void** slot = attach::findTableSlot(runtime(), release::slots::hsa_amd_queue_intercept_register);
  if (slot == nullptr || *slot == nullptr) return false;
  Queue* queue = nullptr;
  if (!survives([&] { queue = &claimRecord(agent, handle); })) return false;
  if (reinterpret_cast<RegisterInterceptor*>(*slot)(handle, interceptPackets, queue) != HSA_STATUS_SUCCESS) {
    releaseRecord(*queue);
    return false;
  }
  // A GPU reads this setting when it first takes up the queue, so it cannot wait until times are wanted.
  real<api::hsa_amd_profiling_set_profiler_enabled>()(handle, 1);
  return true;
}

// In the slot of hsa_amd_queue_intercept_create, so that another tool's queues are seen too.
hsa_status_t createAndAdopt(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type, OnQueueError onError,
                            void* data, uint32_t scratchBytes, uint32_t ldsBytes, hsa_queue_t** queue) {
  const hsa_status_t status =
      createInterceptible.load()(agent, size, type, onError, data, scratchBytes, ldsBytes, queue);
  if (status == HSA_STATUS_SUCCESS) adopt(agent, *queue);
  return status;
}

// In the slot of hsa_queue_create, beneath any other tool's wrapper.
hsa_status_t createIntercepted(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                               OnQueueError onError, void* data, uint32_t scratchBytes, uint32_t ldsBytes,
                               hsa_queue_t** queue) {
  const auto create = [&](CreateQueue* function) {
    return function(agent, size, type, onError, data, scratchBytes, ldsBytes, queue);
  };
  if (createInterceptible == nullptr || queue == nullptr) return create(createPlain);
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

void takeSlot(release::Slot place, std::atomic<CreateQueue*>& original, CreateQueue* own) {
  void** slot = attach::findTableSlot(runtime(), place);
  if (slot == nullptr || !runtime().contains(*slot)) return;
  original = reinterpret_cast<CreateQueue*>(*slot);
  runtime().store(slot, reinterpret_cast<void*>(own));
}

// Before HSA starts no other tool has the table yet, and after a shutdown it has been reset.
void takeSlots() {
  const size_t create = hooks::indexOf(api::hsa_queue_create::name);
  takeSlot(release::slots::hsa_amd_queue_intercept_create, createInterceptible, createAndAdopt);
  takeSlot(attach::kExports[create].tableSlot, createPlain, createIntercepted);
}

hsa_status_t onQueueCreate(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type, OnQueueError onError,
                           void* data, uint32_t scratchBytes, uint32_t ldsBytes, hsa_queue_t** queue) {
  CreateQueue* create = real<api::hsa_queue_create>();
  // Having arrived late, hipx holds the slot itself, and the real function is what was in it.
  const bool holdsSlot = attach::attachmentOf(attach::Library::Hsa).route == attach::Route::Table;
  if (holdsSlot && runtime().contains(reinterpret_cast<void*>(create))) {
    createPlain = create;
    create = createIntercepted;
  }
  const hsa_status_t status = create(agent, size, type, onError, data, scratchBytes, ldsBytes, queue);
  if (status != HSA_STATUS_SUCCESS || findQueue(*queue) != nullptr || adopt(agent, *queue)) return status;
  noteUnseen(createInterceptible == nullptr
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
    if (createPlain.load()(agent, wrapper->size, HSA_QUEUE_TYPE_COOPERATIVE, nullptr, nullptr, 0, 0,
                           &shared) != 0)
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
  Reservation claimed;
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
  return claimed;
}

Queue* firstQueue() { return allQueues; }

Queue* findQueue(const hsa_queue_t* handle) {
  Queue* queue = allQueues;
  while (queue != nullptr && queue->handle != handle) queue = queue->next;
  return queue;
}

void requireQueues() {
  areRequired = true;
  warnIfUnseen();
}

bool areSomeQueuesUnseen() { return whyUnseen != nullptr; }

void noteForeignQueue() {
  noteUnseen("its queue was made before hipx arrived; preload or link hipx instead");
}

void takeQueueSlots() { takeSlots(); }

void interceptQueues() {
  const char* setting = secure_getenv("HIPX_QUEUES");
  if (setting != nullptr && strcmp(setting, "0") == 0) return noteUnseen("HIPX_QUEUES is 0");
  takeSlots();
  onHsaPhase(HsaPhase::BeforeStart, takeSlots);
  onHsaPhase(HsaPhase::BeforeShutdown, releaseCooperativeQueues);
  onHsaPhase(HsaPhase::ShutDown, forgetQueues);
  inForkedChild(ForkStage::Queues, forgetParentsWork);
  hooks::wrapReal<api::hsa_queue_create>(onQueueCreate);
  hooks::wrapReal<api::hsa_queue_destroy>(onQueueDestroy);
}

}  // namespace hipx::gpu
