#include "driver/events.h"

#include <algorithm>
#include <cerrno>

namespace vgpu {

bool Events::Waiter::activate(u32 id) {
  bool found = false;
  for (u32 i = 0; i < request.count; i++) {
    if (request.events[i].eventId == id) activated[i] = found = true;
  }
  if (found) changed.notify_one();
  return found;
}

bool Events::Waiter::finished() const {
  size_t count = std::count(activated.begin(), activated.end(), true);
  return eventDestroyed || (request.waitForAll ? count == activated.size() : count > 0);
}

Events::Event& Events::find(u32 id) {
  auto found = events_.find(id);
  if (found == events_.end()) throw kfd::Refusal{EINVAL};
  return found->second;
}

void Events::create(kfd::CreateEvent& request) {
  std::lock_guard lock(mutex_);
  if (request.type != kfd::EventType::Signal) {
    request.eventId = nextOtherId_++;
  } else if (!freeSignalIds_.empty()) {
    request.eventId = freeSignalIds_.back();
    freeSignalIds_.pop_back();
  } else if (nextSignalId_ < kfd::kSignalEventLimit) {
    request.eventId = nextSignalId_++;
  } else {
    throw kfd::Refusal{ENOSPC};
  }
  events_.emplace(request.eventId, Event{request.type, request.autoReset != 0});
  request.slot = request.triggerData = request.eventId;
  request.pageOffset = 1;  // The runtime brings its own page, but with 0 it gives signals no mailbox.
}

void Events::destroy(u32 id) {
  std::lock_guard lock(mutex_);
  if (find(id).type == kfd::EventType::Signal) freeSignalIds_.push_back(id);
  events_.erase(id);
  for (Waiter* waiter : waiters_) waiter->eventDestroyed |= waiter->activate(id);
}

void Events::reset(u32 id) {
  std::lock_guard lock(mutex_);
  find(id).signalled = false;
}

void Events::wait(kfd::WaitEvents& request) {
  std::unique_lock lock(mutex_);
  request.result = kfd::WaitResult::Failed;
  auto keepsAge = [](const Event& event, const kfd::EventData& data) {
    return event.type == kfd::EventType::Signal && data.lastAge != 0;
  };

  Waiter waiter{request, std::vector<bool>(request.count)};
  for (u32 i = 0; i < request.count; i++) {
    const kfd::EventData& data = request.events[i];
    Event& event = find(data.eventId);
    waiter.activated[i] = event.signalled || (keepsAge(event, data) && data.lastAge != event.age);
    if (event.autoReset) event.signalled = false;
  }

  auto finished = [&] { return waiter.finished(); };
  waiters_.push_back(&waiter);
  if (request.timeoutMs == kfd::kWaitForever) {
    waiter.changed.wait(lock, finished);
  } else {
    waiter.changed.wait_for(lock, std::chrono::milliseconds(request.timeoutMs), finished);
  }
  waiters_.erase(std::find(waiters_.begin(), waiters_.end(), &waiter));
  if (waiter.eventDestroyed) throw kfd::Refusal{EIO};

  request.result = finished() ? kfd::WaitResult::Complete : kfd::WaitResult::Timeout;
  for (u32 i = 0; i < request.count; i++) {
    if (!waiter.activated[i]) continue;
    kfd::EventData& data = request.events[i];
    const Event& event = find(data.eventId);
    if (event.type == kfd::EventType::Memory) data.memoryException = event.exception;
    if (keepsAge(event, data)) data.lastAge = event.age;
  }
}

void Events::raise(u32 id, Event& event) {
  bool awaited = false;
  for (Waiter* waiter : waiters_) awaited |= waiter->activate(id);
  event.signalled = !event.autoReset || !awaited;
  event.age++;
}

void Events::raise(u32 id) {
  std::lock_guard lock(mutex_);
  auto found = events_.find(id);
  if (found != events_.end() && found->second.type == kfd::EventType::Signal) raise(id, found->second);
}

// The device library sends only the low 8 bits of an id. Waking too many is harmless: waiters check their
// signal.
void Events::raiseFromKernel(u32 partialId) {
  for (u32 id = partialId; id < kfd::kSignalEventLimit; id += 256) raise(id);
}

void Events::raiseMemoryFault(u32 gpuId, const MemoryFault& fault) {
  kfd::MemoryException exception{};
  exception.notPresent = !fault.mapped;
  exception.readOnly = fault.mapped && fault.access == Access::Write;
  exception.noExecute = fault.mapped && fault.access == Access::Execute;
  exception.address = fault.address;
  exception.gpuId = gpuId;

  std::lock_guard lock(mutex_);
  for (auto& [id, event] : events_) {
    if (event.type != kfd::EventType::Memory) continue;
    event.exception = exception;
    raise(id, event);
  }
}

}  // namespace vgpu
