#include "bridge/slot_lease.h"

#include <cerrno>

#include "bridge/connection.h"
#include "bridge/host_wait.h"
#include "bridge/numbering.h"
#include "hooks/thread_state.h"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace hipx::bridge {
namespace {

// The last slots are only ever borrowed, so that one always comes free.
constexpr uint32_t kOwnableSlots = kSlotCount - 64;
constexpr uint32_t kOwnableRings = 16;

thread_local Slot* ownSlot = nullptr;
thread_local bool ownSlotInUse = false;
thread_local uint32_t ownRing = kRingCount;
thread_local uint32_t ownGeneration = 0;
thread_local Channel* ownChannel = nullptr;

// Gives back what the thread owns in the channel of an earlier attachment.
void moveTo(Channel& channel) {
  if (ownGeneration == connectionGeneration()) return;
  if (ownSlot != nullptr) pthread_mutex_unlock(&ownChannel->slotOwners[ownSlot - ownChannel->slots]);
  if (ownRing < kOwnableRings) pthread_mutex_unlock(&ownChannel->ringOwners[ownRing]);
  forgetOwnSlot();
  ownGeneration = connectionGeneration();
  ownChannel = &channel;
}

// The kernel passes an ended thread's slot or ring on, which ThreadSanitizer cannot see.
#ifdef __SANITIZE_THREAD__
void noteTaken(void* memory) { __tsan_acquire(memory); }
void noteLeft(void* memory) { __tsan_release(memory); }
#else
void noteTaken(void*) {}
void noteLeft(void*) {}
#endif

bool isTaken(pthread_mutex_t& owner, int resultOfLocking) {
  if (resultOfLocking == EOWNERDEAD) pthread_mutex_consistent(&owner);
  return resultOfLocking == 0 || resultOfLocking == EOWNERDEAD;
}

bool tryToOwn(pthread_mutex_t& owner) {
  return !hasLivingOwner(owner) && isTaken(owner, pthread_mutex_trylock(&owner));
}

void raiseTo(std::atomic<uint32_t>& count, uint32_t least) {
  for (uint32_t seen = count; seen < least && !count.compare_exchange_weak(seen, least);) {
  }
}

bool tryToTake(Channel& channel, uint32_t index) {
  if (!tryToOwn(channel.slotOwners[index])) return false;
  Slot& slot = channel.slots[index];
  // The host may still be running a hook for the thread that died here.
  if ((slot.message.state.load() & kStateMask) != kDone) {
    pthread_mutex_unlock(&channel.slotOwners[index]);
    return false;
  }
  noteTaken(&slot);
  slot.pid = hooks::currentThread().pid;
  slot.tid = hooks::currentThread().tid;
  slot.connection = connectionNumber();
  slot.build = numberOfBuild();
  if (index < kPolledSlots) raiseTo(channel.polledSlotsUsed, index + 1);
  return true;
}

// A borrower searches from the end, where it need not pass the slots that threads own.
Slot* takeFreeSlot(Channel& channel, bool isBorrower) {
  for (HostWait wait(channel.lifeline);;) {
    const uint32_t returned = channel.slotsReturned;
    for (uint32_t tried = 0; tried < kSlotCount; tried++) {
      const uint32_t index = isBorrower ? kSlotCount - 1 - tried : tried;
      if (tryToTake(channel, index)) return &channel.slots[index];
    }
    if (wait.sleep(channel.slotsReturned, returned)) continue;
    giveUpOnHost(channel);
    return nullptr;
  }
}

uint32_t chooseRing(Channel& channel) {
  for (uint32_t index = 0; index < kOwnableRings; index++) {
    if (tryToOwn(channel.ringOwners[index])) return index;
  }
  return kOwnableRings + hooks::currentThread().tid % (kRingCount - kOwnableRings);
}

}  // namespace

SlotLease::SlotLease(Channel& channel) : channel_(channel) {
  if (!ownSlotInUse) moveTo(channel);
  if (ownSlot == nullptr || ownSlotInUse) {
    slot_ = takeFreeSlot(channel, ownSlotInUse);
    if (slot_ == nullptr) return;
    isBorrowed_ = ownSlot != nullptr || slot_ >= &channel.slots[kOwnableSlots];
    if (isBorrowed_) return;
    ownSlot = slot_;
  }
  slot_ = ownSlot;
  ownSlotInUse = true;
}

SlotLease::~SlotLease() {
  if (slot_ == nullptr) return;
  noteLeft(slot_);
  if (!isBorrowed_) {
    ownSlotInUse = false;
    if ((slot_->message.state.load(std::memory_order_relaxed) & kStateMask) == kDone) return;
    // The thread has given up on the host, which must not wait for its replies if it comes back.
    ownSlot = nullptr;
  }
  pthread_mutex_unlock(&channel_.slotOwners[slot_ - channel_.slots]);
  channel_.slotsReturned++;
  futexWakeOne(channel_.slotsReturned);
}

RingLease::RingLease(Channel& channel) {
  if (!ownSlotInUse) moveTo(channel);
  if (ownRing == kRingCount) {
    ownRing = chooseRing(channel);
    raiseTo(channel.ringsUsed, ownRing + 1);
  }
  ring_ = &channel.rings[ownRing];
  pthread_mutex_t& owner = channel.ringOwners[ownRing];
  if (ownRing >= kOwnableRings && isTaken(owner, pthread_mutex_lock(&owner))) turn_ = &owner;
  noteTaken(ring_);
}

RingLease::~RingLease() {
  noteLeft(ring_);
  if (turn_ != nullptr) pthread_mutex_unlock(turn_);
}

void forgetOwnSlot() {
  ownSlot = nullptr;
  ownSlotInUse = false;
  ownRing = kRingCount;
}

}  // namespace hipx::bridge
