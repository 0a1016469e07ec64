// The program's AQL queues. Each is made interceptible from the start, as one that exists cannot be
// converted; packets pass straight through until some stage wants them (see packets.h). For those that were
// made before hipx arrived, see older_queues.h.
#pragma once

#include <hsa/hsa.h>

#include <atomic>
#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "common/guarded.h"
#include "gpu/devices/devices.h"
#include "gpu/queues/outstanding.h"
#include "gpu/queues/ring_room.h"
#include "gpu/queues/submitter.h"
#include "gpu/queues/write_index.h"

namespace hipx::gpu {

// What the writer of a packet leaves for the interceptor.
struct Reservation {
  uint64_t index = 0;
  std::shared_ptr<Submitter> submitter;
  OutstandingWork outstanding;
};

// Never freed: a later queue takes over the record of one that was destroyed.
struct Queue {
  std::atomic<hsa_queue_t*> handle{nullptr};
  const Device* device = nullptr;
  uint64_t id = 0;  // from 1, and never used again
  Queue* next = nullptr;

  void reserve(Reservation reservation);
  // Has no submitter if the packet was written while none were tracked.
  Reservation claim(uint64_t index);

  // Of a queue from before hipx arrived.
  struct Cursor {
    bool isValid = false;
    uint64_t next = 0;  // the first packet that has not been seen
    std::set<uint64_t> holds;
    uint32_t holders = 0;  // those, and the ones that are just being reserved
  };
  bool isOlder = false;
  std::atomic<uint64_t> doorbell{0};  // while it is watched
  Guarded<Cursor> cursor{InChild::Fresh};

  WriteIndex writeIndex;
  RingRoom room;  // these three are used only in the interceptor
  std::vector<Packet> outgoing;
  std::optional<Reservation> inOtherTools;  // that of the packet that other tools' interceptors have now
  Guarded<std::deque<Reservation>> reserved{InChild::Fresh};  // by index
  std::atomic<bool> hasReservations{false};
  std::atomic<uint32_t> timedDispatches{0};  // in flight
  std::atomic<int> unguardedDispatches{0};   // of those, the ones that did not wait at activity/gate.h
  // Totals of the kernels that activity/gate.h never holds back.
  std::atomic<uint64_t> exemptSubmitted{0};
  std::atomic<uint64_t> exemptEnded{0};
};

// The head of the list of all records, in use or not.
Queue* firstQueue();

// Null if hipx does not see the queue's packets.
Queue* findQueue(const hsa_queue_t* handle);

// The record of a queue from before hipx arrived, which is made on first use. Null for any other queue.
Queue* olderQueue(const hsa_queue_t* handle);

// Says once why, if some queue's packets cannot be seen. For a feature that needs them.
void requireQueues();

// A queue was made that cannot be intercepted. `reason` lives for ever.
void noteUnseenQueue(const char* reason);

bool areSomeQueuesUnseen();

// A packet was written to a queue that findQueue does not know.
void noteForeignQueue();

// See table_slots.h. False if queues are to be left alone.
bool takeQueueSlots();

// Called once, at start-up.
void interceptQueues();

}  // namespace hipx::gpu
