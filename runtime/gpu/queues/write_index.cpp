#include "gpu/queues/write_index.h"

#include <hsa/amd_hsa_queue.h>

#include <algorithm>
#include <hipx/generated/api.hpp>

#include "gpu/devices/table_slots.h"
#include "gpu/queues/older_queues.h"

namespace hipx::gpu {
namespace {

using Ring = api::hsa_signal_store_screlease;

enum class Doorbell : uint8_t { NotRinging, Ringing, MustRingAgain };
thread_local Doorbell doorbell = Doorbell::NotRinging;

// Without a second ring, packets that were held back would wait for the program's next submission.
template <class Api>
void storeOrRing(hsa_signal_t signal, hsa_signal_value_t value) {
  beforeStore(signal);
  const Doorbell outer = doorbell;
  do {
    doorbell = Doorbell::Ringing;
    displaced<Api>(signal, value);
  } while (doorbell == Doorbell::MustRingAgain);
  doorbell = outer;
}

WriteIndex* writeIndexOf(const hsa_queue_t* handle) {
  Queue* queue = findQueue(handle);
  const bool isKept = queue != nullptr && queue->writeIndex.isInUse() && displaced<Ring>.isTaken();
  return isKept ? &queue->writeIndex : nullptr;
}

template <class Api>
uint64_t load(const hsa_queue_t* queue) {
  WriteIndex* index = writeIndexOf(queue);
  return index != nullptr ? index->change([](uint64_t old) { return old; }) : displaced<Api>(queue);
}

template <class Api>
void store(const hsa_queue_t* queue, uint64_t value) {
  WriteIndex* index = writeIndexOf(queue);
  if (index == nullptr) return displaced<Api>(queue, value);
  index->change([=](uint64_t) { return value; });
}

template <class Api>
uint64_t add(const hsa_queue_t* queue, uint64_t count) {
  WriteIndex* index = writeIndexOf(queue);
  if (index == nullptr) return displaced<Api>(queue, count);
  return index->change([=](uint64_t old) { return old + count; });
}

template <class Api>
uint64_t compareAndSwap(const hsa_queue_t* queue, uint64_t expected, uint64_t value) {
  WriteIndex* index = writeIndexOf(queue);
  if (index == nullptr) return displaced<Api>(queue, expected, value);
  return index->change([=](uint64_t old) { return old == expected ? value : old; });
}

template <class... Apis>
struct Forms {
  static void takeAsRings() { (takeSlot<Apis>(storeOrRing<Apis>), ...); }
  static void takeAsLoads() { (takeSlot<Apis>(load<Apis>), ...); }
  static void takeAsStores() { (takeSlot<Apis>(store<Apis>), ...); }
  static void takeAsAdds() { (takeSlot<Apis>(add<Apis>), ...); }
  static void takeAsSwaps() { (takeSlot<Apis>(compareAndSwap<Apis>), ...); }
};

}  // namespace

void WriteIndex::reset(hsa_queue_t* queue) {
  *state_.lock() = {};
  queue_ = queue;
}

// ROCr's index is changed by compare-and-swap, since a kernel or a library may add to it directly.
template <class Next>
uint64_t WriteIndex::change(Next next) {
  hsa_queue_t* queue = queue_;
  volatile uint64_t* seenByRocr = &reinterpret_cast<amd_queue_t*>(queue)->write_dispatch_id;
  const auto state = state_.lock();
  const uint64_t lapEnd = (state->passedOn | (queue->size - 1)) + 1;
  for (uint64_t shown = __atomic_load_n(seenByRocr, __ATOMIC_ACQUIRE);;) {
    const uint64_t old = shown + state->heldBack;
    const uint64_t wanted = next(old);
    const uint64_t allowed = std::min(wanted, std::max(lapEnd, shown));
    if (!__atomic_compare_exchange_n(seenByRocr, &shown, allowed, false, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE))
      continue;
    state->heldBack = wanted - allowed;
    return old;
  }
}

void WriteIndex::notePassedOn(uint64_t first, uint64_t end) {
  const hsa_queue_t* queue = queue_;
  if (queue == nullptr || (first ^ end) < queue->size) return;  // in the same lap
  {
    const auto state = state_.lock();
    state->passedOn = end;
    if (state->heldBack == 0) return;
  }
  const uint64_t index = change([](uint64_t old) { return old; });
  if (doorbell != Doorbell::NotRinging) {
    doorbell = Doorbell::MustRingAgain;
  } else {
    // A kernel rang, and this is ROCr's own thread. It takes up a ring from an interceptor afterwards.
    displaced<Ring>(queue->doorbell_signal, static_cast<hsa_signal_value_t>(index - 1));
  }
}

void takeWriteIndexSlots() {
  Forms<api::hsa_signal_store_relaxed, Ring>::takeAsRings();
  Forms<api::hsa_queue_load_write_index_relaxed, api::hsa_queue_load_write_index_scacquire>::takeAsLoads();
  Forms<api::hsa_queue_store_write_index_relaxed, api::hsa_queue_store_write_index_screlease>::takeAsStores();
  Forms<api::hsa_queue_add_write_index_relaxed, api::hsa_queue_add_write_index_scacquire,
        api::hsa_queue_add_write_index_screlease, api::hsa_queue_add_write_index_scacq_screl>::takeAsAdds();
  Forms<api::hsa_queue_cas_write_index_relaxed, api::hsa_queue_cas_write_index_scacquire,
        api::hsa_queue_cas_write_index_screlease, api::hsa_queue_cas_write_index_scacq_screl>::takeAsSwaps();
}

}  // namespace hipx::gpu
