#include "bridge/blocking.h"

#include <sched.h>

#include <algorithm>

#include "bridge/commands.h"
#include "bridge/connection.h"
#include "bridge/host_wait.h"
#include "bridge/numbering.h"
#include "bridge/slot_lease.h"
#include "bridge/spin.h"
#include "bridge/subscriptions.h"
#include "common/polling.h"
#include "gpu/events/operation_listener.h"
#include "hooks/function.h"
#include "hooks/thread_state.h"

namespace hipx::bridge {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kHostIsGone = ~0U;

constexpr std::chrono::microseconds kTimeToAnswer{20}, kTimeToWake{100};
// Hooks on events do more than those on calls, so others may have the core meanwhile.
constexpr std::chrono::microseconds kTimeToAnswerEvent{200};

// Behind many other threads, or a slow hook, spinning is in vain. The last request's wait tells.
constexpr auto kLongWait = 1ms;
thread_local bool hasWaitedLong = false;

void flagRequest(Channel& channel, size_t slot) {
  channel.flaggedSlots[slot / 64] |= uint64_t{1} << slot % 64;
  channel.flaggedWords |= uint64_t{1} << slot / 64;
}

// Hands the slot to the host, and gives the state in which it comes back.
uint32_t handOver(Channel& channel, Slot& slot, uint32_t state, bool isEvent) {
  Message& message = slot.message;
  const int cpu = message.cpu = sched_getcpu();
  message.state.store(state);
  if (state == kRequest && &slot >= &channel.slots[kPolledSlots]) flagRequest(channel, &slot - channel.slots);
  const bool wasAsleep = wakeHost(channel);
  const bool isCrowded = channel.isCrowded.load(std::memory_order_relaxed) != 0;
  const auto isBack = [&] { return (message.state.load(std::memory_order_acquire) & kStateMask) != state; };
  const auto comesSoon = [&] {
    if (hasWaitedLong && state == kRequest) return false;
    if (isEvent && !isCrowded) return yieldUntil(isBack, kTimeToAnswerEvent);
    // Spinning on the host's own core would only keep it from answering.
    if ((isCrowded && wasAsleep) || channel.hostCpu.load(std::memory_order_relaxed) == cpu) return false;
    return spinUntil(isBack, isCrowded ? kCrowdedPoll : wasAsleep ? kTimeToWake : kTimeToAnswer);
  };
  if (!comesSoon()) {
    const auto start = std::chrono::steady_clock::now();
    uint32_t expected = state;
    message.state.compare_exchange_strong(expected, state | kThreadAsleep);
    for (HostWait wait(channel.lifeline); !isBack();) {
      if (wait.sleep(message.state, state | kThreadAsleep)) continue;
      giveUpOnHost(channel);
      return kHostIsGone;
    }
    if (state == kRequest) hasWaitedLong = std::chrono::steady_clock::now() - start > kLongWait;
  }
  return message.state.load(std::memory_order_relaxed) & kStateMask;
}

// False if the host went away, in which case the message means nothing.
bool runHook(Channel& channel, Slot& slot, void* subscription, hipx_call* call) {
  slot.message.subscription = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(subscription));
  const bool isEvent = call == nullptr;
  uint32_t state = handOver(channel, slot, kRequest, isEvent);
  if (state == kCommand) {
    CommandRunner runner(call);
    do {
      runner.run(slot.command, channel.dataAreas[slot.command.area % kDataAreaCount]);
      state = handOver(channel, slot, kReply, isEvent);
    } while (state == kCommand);
  }
  return state == kDone;
}

// Returns the host's flags, having applied its changes.
uint8_t forwardCall(hipx_call* call, const hipx_site* site, bool hasResult) {
  Channel* channel = liveChannel();
  if (channel == nullptr) return 0;
  const hooks::ThreadState& thread = *hooks::threadPointers.own;
  const detail::Preserved preserved(thread);
  const SlotLease lease(*channel);
  if (lease.get() == nullptr) return 0;

  const hooks::Function& function = hooks::functionOf(*site);
  const uint64_t callId = hipx_call_id(call);
  Message& message = lease.get()->message;
  char* result = message.payload + paddedTo8(function.args_size);
  message.callId = callId;
  message.function = numberOf(function);
  message.flags = (call->flags & HIPX_CALL_SKIPPED) != 0 ? kWasSkipped : 0;
  message.depth = static_cast<uint8_t>(thread.depth);
  std::memcpy(message.payload, hooks::argumentsOf(call), function.args_size);
  if (hasResult) std::memcpy(result, call->result, function.result_size);

  const uint8_t flags = runHook(*channel, *lease.get(), site->user, call) ? message.flags : 0;
  if ((flags & kKeepChanges) != 0) std::memcpy(hooks::argumentsOf(call), message.payload, function.args_size);
  if ((flags & kSetResult) != 0) std::memcpy(call->result, result, function.result_size);
  applySubscriptionChanges(*channel);
  return flags;
}

void enclose(Slot& slot, std::string_view bytes, size_t room) {
  slot.enclosedAddress = reinterpret_cast<uintptr_t>(bytes.data());
  slot.enclosedSize = bytes.size() <= room ? bytes.size() : 0;
  std::copy_n(bytes.data(), slot.enclosedSize, std::end(slot.message.payload) - slot.enclosedSize);
}

}  // namespace

int forwardEnter(hipx_call* call, const hipx_site* site) {
  return (forwardCall(call, site, false) & kSetResult) != 0 ? 1 : 0;
}

int forwardExit(hipx_call* call, const hipx_site* site) {
  if ((forwardCall(call, site, true) & kSetResult) != 0) hipx_result_changed(call, site);
  return 0;
}

void forwardEvent(void* event, void* user) {
  Channel* channel = liveChannel();
  if (channel == nullptr) return;
  const SlotLease lease(*channel);
  if (lease.get() == nullptr) return;
  Message& message = lease.get()->message;
  const size_t size = std::min<size_t>(*static_cast<uint32_t*>(event), kPayloadBytes);
  message.flags = 0;
  std::memcpy(message.payload, event, size);
  enclose(*lease.get(), gpu::likelyRead, kPayloadBytes - size);
  if (runHook(*channel, *lease.get(), user, nullptr) && (message.flags & kKeepChanges) != 0) {
    std::memcpy(event, message.payload, size);
  }
  applySubscriptionChanges(*channel);
}

}  // namespace hipx::bridge
