#include "trace/calls.h"

#include <algorithm>

#include "hooks/call/captures.h"
#include "hooks/registry.h"

namespace hipx::trace {
namespace {

using hooks::Moment;

// The sizes in one function's records.
struct Plan {
  uint32_t resultAt;
  uint32_t capturesAt;
  uint32_t mostBefore;
  uint32_t mostAfter;
};

struct CallRecorder {
  std::shared_ptr<Recorder> recorder;
  bool failedOnly;
  std::array<Plan, release::kFunctionCount> plans;
};

Plan planFor(const hooks::Function& function) {
  const size_t resultAt = sizeof(EventHead) + paddedTo8(function.args_size);
  return {static_cast<uint32_t>(resultAt), static_cast<uint32_t>(resultAt + paddedTo8(function.result_size)),
          static_cast<uint32_t>(capturedBytesLimit(function, Moment::BeforeCall)),
          static_cast<uint32_t>(capturedBytesLimit(function, Moment::AfterCall))};
}

// For a few words, a call of memcpy costs more than the copy. `size` is rounded up to whole words.
void copyWords(char* to, const void* from, size_t size) {
  for (size_t at = 0; at < size; at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(from) + at, sizeof word);
    __asm__("" : "+r"(word));  // keeps the compiler from making that call after all
    std::memcpy(to + at, &word, sizeof word);
  }
}

// Writes all but the times. Returns the size.
size_t writeEntry(char* record, hipx_call* call, const hooks::Function& function, const Plan& plan,
                  const OpenCall& open, bool withCaptures) {
  static constexpr uint64_t kNoResult[4] = {};
  const char* arguments = hooks::argumentsOf(call);
  copyWords(record + sizeof(EventHead), arguments, function.args_size);
  copyWords(record + plan.resultAt, kNoResult, function.result_size);
  char* end = record + plan.capturesAt;
  if (plan.mostBefore != 0) end = writeCaptures(end, function, arguments, Moment::BeforeCall, withCaptures);
  const auto size = static_cast<uint32_t>(end - record);
  const RecordHeader header{size, RecordKind::Call, static_cast<uint16_t>(hooks::indexOf(function))};
  new (record) EventHead{header, call->thread->tid, 0, static_cast<uint16_t>(open.depth), open.id, 0, 0};
  return size;
}

void showInFlight(ChunkHeader& chunk, Contents outer, char* record, size_t size) {
  if (size % 8 != 0) std::memset(record + size, 0, 4);  // captures are padded to 4
  const auto padded = static_cast<uint32_t>(paddedTo8(size));
  chunk.publish({outer.used + padded, outer.checksum + sumOfWords(record, padded)});
}

// The record is kept in ordinary memory, and the file shows as much of it as fits.
__attribute__((noinline)) void enterLargeCall(Log& log, OpenCall& open, hipx_call* call,
                                              const hooks::Function& function, const Plan& plan,
                                              size_t room) {
  open.spill.resize(std::max<size_t>(open.spill.size(), paddedTo8(plan.capturesAt + plan.mostBefore)));
  open.record = open.spill.data();
  open.size = writeEntry(open.spill.data(), call, function, plan, open, true);
  const uint64_t start = reinterpret_cast<EventHead*>(open.spill.data())->start = log.clock.now();

  char* shown = log.inFlight->records() + open.outerCalls.used;
  size_t size = open.size;
  if (size <= room) {
    std::memcpy(shown, open.record, size);
  } else if (plan.capturesAt + sizeof(uint32_t) * function.captureCount <= room) {
    size = writeEntry(shown, call, function, plan, open, false);
    reinterpret_cast<EventHead*>(shown)->start = start;
  } else {
    return;
  }
  showInFlight(*log.inFlight, open.outerCalls, shown, size);
}

// A thread that was cancelled, or jumped out of a call, never reaches that call's exit.
void closeCallsFrom(Log& log, uint32_t depth) {
  while (log.callCount > 0 && log.calls[log.callCount - 1].depth >= depth)
    log.inFlight->publish(log.calls[--log.callCount].outerCalls);
}

uint32_t depthOf(const hipx_call& call) { return static_cast<const hooks::ThreadState*>(call.thread)->depth; }

// An added library may not be loaded yet when tracing starts, so its plans cannot be made beforehand.
template <bool IsAdded>
decltype(auto) planOf(const CallRecorder& self, const hooks::Function& function) {
  if constexpr (IsAdded) {
    return planFor(function);
  } else {
    return self.plans[hooks::indexOf(function)];
  }
}

template <bool IsAdded>
int enterCall(hipx_call* call, const hipx_site* site) {
  const auto& self = *static_cast<CallRecorder*>(site->user);
  const hooks::Function& function = hooks::functionOf(*site);
  const Plan& plan = planOf<IsAdded>(self, function);
  Log& log = self.recorder->log();
  closeCallsFrom(log, depthOf(*call));
  if (IsAdded && !self.recorder->describeLibrary(log, function.addedLibrary)) return 0;
  if (log.inFlight == nullptr || log.callCount == log.calls.size()) return 0;

  OpenCall& open = log.calls[log.callCount++];
  open.id = hipx_call_id(call);
  open.depth = depthOf(*call);
  open.outerCalls = log.inFlight->contents;
  const size_t room = kInFlightBytes - sizeof(ChunkHeader) - open.outerCalls.used;
  if (plan.capturesAt + plan.mostBefore > room) {
    enterLargeCall(log, open, call, function, plan, room);
    return 0;
  }
  char* record = log.inFlight->records() + open.outerCalls.used;
  open.record = record;
  open.size = writeEntry(record, call, function, plan, open, true);
  reinterpret_cast<EventHead*>(record)->start = log.clock.now();
  showInFlight(*log.inFlight, open.outerCalls, record, open.size);
  return 0;
}

template <bool IsAdded>
int leaveCall(hipx_call* call, const hipx_site* site) {
  const auto& self = *static_cast<CallRecorder*>(site->user);
  const hooks::Function& function = hooks::functionOf(*site);
  const Plan& plan = planOf<IsAdded>(self, function);
  Log& log = self.recorder->log();
  const uint64_t end = log.clock.now();
  const bool succeeded = hasSucceeded(function, *call);
  const bool isWanted = !(succeeded && self.failedOnly);
  const uint32_t depth = depthOf(*call);
  closeCallsFrom(log, depth + 1);
  if (log.callCount == 0 || log.calls[log.callCount - 1].depth != depth) {
    if (isWanted) log.drop();
    return 0;
  }

  const OpenCall& open = log.calls[--log.callCount];
  if (char* record = isWanted ? log.reserve(open.size + plan.mostAfter) : nullptr) {
    copyWords(record, open.record, open.size);
    copyWords(record + plan.resultAt, call->result, function.result_size);
    char* after = record + open.size;
    if (plan.mostAfter != 0)
      after = writeCaptures(after, function, hooks::argumentsOf(call), Moment::AfterCall, succeeded);
    auto& head = *reinterpret_cast<EventHead*>(record);
    head.header.size = static_cast<uint32_t>(after - record);
    head.flags = succeeded ? 0 : kCallFailed;
    head.end = end;
    log.commit(record, after - record);
  }
  // Only now, so that the call is in the file at every moment.
  log.inFlight->publish(open.outerCalls);
  return 0;
}

template <bool IsAdded>
hipx_handle record(const std::shared_ptr<Recorder>& recorder, const std::vector<size_t>& functions) {
  auto* self = new CallRecorder{recorder, recorder->settings().failedCallsOnly, {}};
  if constexpr (!IsAdded) {
    for (const size_t index : functions) self->plans[index] = planFor(hooks::kFunctions[index]);
  }
  const auto destroy = [](void* user) { delete static_cast<CallRecorder*>(user); };
  return hooks::addHook(functions, {hooks::guarded<enterCall<IsAdded>>, hooks::guarded<leaveCall<IsAdded>>,
                                    self, destroy, hooks::Stage::Record});
}

}  // namespace

std::vector<hipx_handle> recordCalls(const std::shared_ptr<Recorder>& recorder,
                                     const std::vector<size_t>& functions) {
  const auto firstAdded = std::lower_bound(functions.begin(), functions.end(), release::kFunctionCount);
  std::vector<hipx_handle> hooks{record<false>(recorder, {functions.begin(), firstAdded})};
  if (firstAdded != functions.end()) hooks.push_back(record<true>(recorder, {firstAdded, functions.end()}));
  return hooks;
}

}  // namespace hipx::trace
