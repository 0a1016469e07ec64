#include "gpu/queues/outstanding.h"

#include <condition_variable>
#include <map>
#include <mutex>

#include "common/forks.h"
#include "common/immortal.h"

namespace hipx::gpu {
namespace {

struct Periods {
  std::mutex mutex;
  std::condition_variable emptied;
  std::map<uint64_t, uint64_t> tickets;
  uint64_t current = 1;
};

// The child of a fork waits for none of its parent's work.
void forgetTickets() {
  const uint64_t next = immortal<Periods>().current + 1;
  (new (&immortal<Periods>()) Periods())->current = next;
}

Periods& periods() {
  Periods& all = immortal<Periods>();
  [[maybe_unused]] static const bool isRegistered = (inForkedChild(ForkStage::Tickets, forgetTickets), true);
  return all;
}

}  // namespace

Ticket Ticket::issue() {
  Periods& all = periods();
  const std::lock_guard lock(all.mutex);
  Ticket ticket;
  all.tickets[ticket.period_ = all.current]++;
  return ticket;
}

Ticket::~Ticket() {
  if (period_ == 0) return;
  Periods& all = periods();
  const std::lock_guard lock(all.mutex);
  const auto period = all.tickets.find(period_);
  if (period == all.tickets.end() || --period->second != 0 || period_ == all.current) return;
  all.tickets.erase(period);
  all.emptied.notify_all();
}

uint64_t awaitOutstanding(std::chrono::nanoseconds limit) {
  Periods& all = periods();
  std::unique_lock lock(all.mutex);
  const uint64_t last = all.current++;
  if (all.tickets[last] == 0) all.tickets.erase(last);
  const auto left = [&] {
    uint64_t count = 0;
    for (const auto& [period, tickets] : all.tickets) count += period <= last ? tickets : 0;
    return count;
  };
  all.emptied.wait_for(lock, limit, [&] { return left() == 0; });
  return left();
}

}  // namespace hipx::gpu
