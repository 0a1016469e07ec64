#include "gpu/queues/outstanding.h"

#include <condition_variable>
#include <map>

#include "common/guarded.h"

namespace hipx::gpu {
namespace {

// No number is used twice, so the child of a fork waits for none of its parent's work.
uint64_t lastPeriod = 0;

struct Periods {
  std::condition_variable emptied;
  std::map<uint64_t, uint64_t> tickets;
  uint64_t current = ++lastPeriod;
};
Guarded<Periods> periods{InChild::Fresh};

}  // namespace

Ticket Ticket::issue() {
  const auto all = periods.lock();
  Ticket ticket;
  all->tickets[ticket.period_ = all->current]++;
  return ticket;
}

Ticket::~Ticket() {
  if (period_ == 0) return;
  const auto all = periods.lock();
  const auto period = all->tickets.find(period_);
  if (period == all->tickets.end() || --period->second != 0 || period_ == all->current) return;
  all->tickets.erase(period);
  all->emptied.notify_all();
}

uint64_t awaitOutstanding(std::chrono::nanoseconds limit) {
  auto all = periods.lock();
  const uint64_t last = std::exchange(all->current, ++lastPeriod);
  if (all->tickets[last] == 0) all->tickets.erase(last);
  const auto left = [&] {
    uint64_t count = 0;
    for (const auto& [period, tickets] : all->tickets) count += period <= last ? tickets : 0;
    return count;
  };
  all->emptied.wait_for(all, limit, [&] { return left() == 0; });
  return left();
}

}  // namespace hipx::gpu
