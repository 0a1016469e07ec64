#include "bridge/observer.h"

#include <algorithm>

#include "bridge/connection.h"
#include "bridge/host_wait.h"
#include "bridge/numbering.h"
#include "bridge/slot_lease.h"
#include "bridge/subscriptions.h"
#include "hooks/call/captures.h"

namespace hipx::bridge {
namespace {

using hooks::Moment;

constexpr uint32_t kWorthWakingFor = kRingBytes / 4;

struct Observer {
  uint32_t subscription;
  std::atomic<uint64_t>* dropped;
};

// What is kept from entry to exit. The arguments follow.
struct Entry {
  const char* captures;
  size_t captureBytes;
};

// The enter site and the exit site have only `user` in common.
Entry& entryOf(hipx_call* call, const hipx_site* site) {
  return *static_cast<Entry*>(hipx_call_state(call, site->user, sizeof(Entry) + site->function->args_size));
}

void askHostToDrain(Channel& channel) {
  channel.ringIsFilling.store(1);
  wakeHost(channel);
}

bool makeRoom(Channel& channel, Ring& ring, uint32_t size, bool mayWait) {
  const uint32_t written = ring.written.load(std::memory_order_relaxed);
  const auto fits = [&] { return written - ring.knownRead + size <= kRingBytes; };
  if (!fits()) ring.knownRead = ring.read.load(std::memory_order_acquire);
  for (HostWait wait(channel.lifeline); !fits();) {
    if (!mayWait) return false;
    ring.writerAsleep.store(1);
    askHostToDrain(channel);
    if (!wait.sleep(ring.read, ring.knownRead)) {
      giveUpOnHost(channel);
      return false;
    }
    ring.knownRead = ring.read.load(std::memory_order_acquire);
  }
  return true;
}

void append(Channel& channel, Ring& ring, const char* record, uint32_t size) {
  const uint32_t written = ring.written.load(std::memory_order_relaxed);
  const uint32_t start = written % kRingBytes;
  const uint32_t beforeWrap = std::min(size, kRingBytes - start);
  std::memcpy(ring.bytes + start, record, beforeWrap);
  if (beforeWrap < size) std::memcpy(ring.bytes, record + beforeWrap, size - beforeWrap);
  ring.written.store(written + size, std::memory_order_release);
  if (written / kWorthWakingFor != (written + size) / kWorthWakingFor) askHostToDrain(channel);
}

int onEnter(hipx_call* call, const hipx_site* site) {
  const hooks::Function& function = hooks::functionOf(*site);
  Entry& entry = entryOf(call, site);
  std::memcpy(&entry + 1, hooks::argumentsOf(call), function.args_size);
  Channel* channel = liveChannel();
  if (channel == nullptr || hooks::capturedBytesLimit(function, Moment::BeforeCall) == 0) return 0;

  const detail::Preserved preserved(*call->thread);
  const RingLease lease(*channel);
  char* scratch = lease.get().scratch;
  entry.captureBytes =
      writeCaptures(scratch, function, hooks::argumentsOf(call), Moment::BeforeCall, true) - scratch;
  void* kept = hipx_call_state(call, &entry, entry.captureBytes);
  entry.captures = static_cast<char*>(std::memcpy(kept, scratch, entry.captureBytes));
  return 0;
}

uint32_t writeRecord(char* record, hipx_call* call, const hipx_site* site, uint32_t subscription) {
  const hooks::Function& function = hooks::functionOf(*site);
  const Entry& entry = entryOf(call, site);
  const auto* arguments = reinterpret_cast<const char*>(&entry + 1);
  char* at = record + sizeof(ObservedCall);
  std::memcpy(at, arguments, function.args_size);
  at += paddedTo8(function.args_size);
  std::memcpy(at, call->result, sizeof call->result);
  at += paddedTo8(function.result_size);
  at = std::copy_n(entry.captures, entry.captureBytes, at);
  at = writeCaptures(at, function, arguments, Moment::AfterCall, hooks::hasSucceeded(function, *call));

  const auto size = static_cast<uint32_t>(paddedTo8(at - record));
  const uint8_t flags = (call->flags & HIPX_CALL_SKIPPED) != 0 ? kWasSkipped : 0;
  new (record) ObservedCall{
      size, subscription, hipx_call_id(call), call->thread->pid, call->thread->tid, numberOf(function),
      flags};
  return size;
}

void writeToRing(Channel& channel, hipx_call* call, const hipx_site* site) {
  const auto& observer = *static_cast<const Observer*>(site->user);
  const RingLease lease(channel);
  Ring& ring = lease.get();
  const uint32_t size = writeRecord(ring.scratch, call, site, observer.subscription);
  if (makeRoom(channel, ring, size, observer.dropped == nullptr)) {
    append(channel, ring, ring.scratch, size);
  } else if (observer.dropped != nullptr) {
    observer.dropped->fetch_add(1, std::memory_order_relaxed);
  }
}

int onExit(hipx_call* call, const hipx_site* site) {
  Channel* channel = liveChannel();
  if (channel == nullptr) return 0;
  const detail::Preserved preserved(*call->thread);
  writeToRing(*channel, call, site);
  applySubscriptionChanges(*channel);  // the child of a fork has no thread yet that would
  return 0;
}

}  // namespace

hooks::Hook makeObserver(uint32_t subscription, std::atomic<uint64_t>* dropped) {
  return {onEnter, onExit, new Observer{subscription, dropped},
          [](void* observer) { delete static_cast<Observer*>(observer); }};
}

}  // namespace hipx::bridge
