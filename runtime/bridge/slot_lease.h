// How a thread comes by a slot, and by a ring.
#pragma once

#include "bridge/protocol.h"

namespace hipx::bridge {

// The use of a slot for one message. A thread keeps its first slot for life; it borrows another if that one
// is in use further up its stack, or if there are more threads than slots.
class SlotLease {
 public:
  explicit SlotLease(Channel& channel);
  ~SlotLease();
  SlotLease(const SlotLease&) = delete;
  SlotLease& operator=(const SlotLease&) = delete;

  // Null if the host went away while the thread waited for a slot.
  Slot* get() const { return slot_; }

 private:
  Channel& channel_;
  Slot* slot_ = nullptr;
  bool isBorrowed_ = false;
};

// The use of a ring for one record. A thread always gets the same ring, which keeps its records in order. The
// first threads have one to themselves, and the others take turns at the rest.
class RingLease {
 public:
  explicit RingLease(Channel& channel);
  ~RingLease();
  RingLease(const RingLease&) = delete;
  RingLease& operator=(const RingLease&) = delete;

  Ring& get() const { return *ring_; }

 private:
  Ring* ring_;
  pthread_mutex_t* turn_ = nullptr;
};

// The child of a fork owns none of its parent's slots and rings.
void forgetOwnSlot();

}  // namespace hipx::bridge
