#include "bridge/slot_lease.h"

#include <cerrno>

#include "bridge/connection.h"
#include "hooks/thread_state.h"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace hipx::bridge {
namespace {

// The last slots are only ever borrowed, so that one always comes free.
constexpr uint32_t kOwnableSlots = kSlotCount - 16;

thread_local Slot* ownSlot = nullptr;
thread_local bool ownSlotInUse = false;

// The kernel passes an ended thread's slot on, which ThreadSanitizer cannot see.
#ifdef __SANITIZE_THREAD__
void noteTaken(Slot* slot) { __tsan_acquire(slot); }
void noteLeft(Slot* slot) { __tsan_release(slot); }
#else
void noteTaken(Slot*) {}
void noteLeft(Slot*) {}
#endif

bool tryToTake(Slot& slot, pthread_mutex_t& owner) {
  if (hasLivingOwner(owner)) return false;
  const int result = pthread_mutex_trylock(&owner);
  if (result == EOWNERDEAD) pthread_mutex_consistent(&owner);
  if (result != 0 && result != EOWNERDEAD) return false;
  // The host may still be running a hook for the thread that died here.
  if ((slot.message.state.load() & kStateMask) != kDone) {
    pthread_mutex_unlock(&owner);
    return false;
  }
  noteTaken(&slot);
  slot.pid = hooks::currentThread().pid;
  slot.tid = hooks::currentThread().tid;
  slot.connection = connectionNumber();
  return true;
}

Slot* takeFreeSlot(Channel& channel) {
  while (checkHost(channel)) {
    for (uint32_t index = 0; index < kSlotCount; index++) {
      if (!tryToTake(channel.slots[index], channel.slotOwners[index])) continue;
      uint32_t used = channel.slotsUsed.load();
      while (used <= index && !channel.slotsUsed.compare_exchange_weak(used, index + 1)) {
      }
      return &channel.slots[index];
    }
    usleep(100);
  }
  return nullptr;
}

}  // namespace

SlotLease::SlotLease(Channel& channel) : channel_(channel) {
  if (ownSlot == nullptr || ownSlotInUse) {
    slot_ = takeFreeSlot(channel);
    if (slot_ == nullptr) return;
    isBorrowed_ = ownSlot != nullptr || slot_ >= &channel.slots[kOwnableSlots];
    if (isBorrowed_) return;
    ownSlot = slot_;
  }
  slot_ = ownSlot;
  ownSlotInUse = true;
}

SlotLease::~SlotLease() {
  if (slot_ != nullptr) noteLeft(slot_);
  if (isBorrowed_) {
    pthread_mutex_unlock(&channel_.slotOwners[slot_ - channel_.slots]);
  } else if (slot_ != nullptr) {
    ownSlotInUse = false;
  }
}

void forgetOwnSlot() {
  ownSlot = nullptr;
  ownSlotInUse = false;
}

}  // namespace hipx::bridge
