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

// The child of a fork owns none of its parent's slots.
void forgetOwnSlot();

}  // namespace hipx::bridge
