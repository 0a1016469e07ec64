#include "trace/calls.h"

#include <algorithm>

#include "common/text.h"
#include "gpu/calls/kernel_arguments.h"
#include "gpu/calls/launched_kernels.h"
#include "hooks/call/captures.h"
#include "hooks/registry.h"

namespace hipx::trace {
namespace {

using hooks::Moment;

// What sets a function's calls apart.
enum class Role : uint8_t { Plain, LaunchesKernel, PushesRange, PopsRange, Controls };

// For one function's records.
struct Plan {
  uint32_t resultAt;
  uint32_t capturesAt;
  uint32_t mostBefore;
  uint32_t mostAfter;
  Role role = Role::Plain;
  bool hasStack = false;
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

Role roleOf(const hooks::Function& function) {
  const gpu::FunctionTraits* traits = gpu::traitsOf(function);
  if (traits != nullptr && traits->meaning == gpu::Meaning::Launch)
    return gpu::Operands(function, nullptr).has(gpu::Role::Graph) ? Role::Plain : Role::LaunchesKernel;
  const std::string_view name = function.name;
  if (name == "roctxRangePushA") return Role::PushesRange;
  if (name == "roctxRangePop") return Role::PopsRange;
  return name == "roctxNameOsThread" || startsWith(name, "roctxProfiler") ? Role::Controls : Role::Plain;
}

// Launches, copies, fills, allocations, frees and waits.
bool deservesStack(const hooks::Function& function) {
  return gpu::traitsOf(function) != nullptr || strstr(function.name, "Synchronize") != nullptr ||
         strstr(function.name, "hipStreamWait") != nullptr;
}

// A range is recorded whole or not at all, and what controls the trace always is.
__attribute__((noinline)) bool isLeftOut(Log& log, Role role, bool isPaused) {
  constexpr size_t kDeepest = 1 << 16;  // some programs never pop
  std::vector<bool>& areRecorded = log.areRangesRecorded;
  if (role == Role::PushesRange && areRecorded.size() < kDeepest) areRecorded.push_back(!isPaused);
  if (role != Role::PopsRange || areRecorded.empty()) return isPaused && role != Role::Controls;
  const bool isRecorded = areRecorded.back();
  areRecorded.pop_back();
  return !isRecorded;
}

// For a launch whose packet did not pass on this thread. It is looked up only now, so that loading its code
// stays part of the call.
__attribute__((noinline)) void lookUpLaunch(Recorder& recorder, Log& log, const gpu::Operands& operands) {
  constexpr int kInvalidValue = 1, kInvalidConfiguration = 9;
  const detail::Preserved preserved(*operands.call()->thread);
  log.lastLaunch = {};
  // After any other error, the function may be no kernel at all.
  const int status = hooks::resultOf<int>(*operands.call());
  if (status != 0 && status != kInvalidConfiguration &&
      (status != kInvalidValue || operands.has(gpu::Role::Function)))
    return;
  const gpu::Launch launch = gpu::describeLaunch(operands);
  const gpu::LaunchedKernel* launched = gpu::kernelOf(launch, gpu::deviceOf(launch.stream));
  if (launched == nullptr || recorder.describeKernel(log, launched->signature) == 0) return;
  const gpu::PackedArguments packed = gpu::argumentsOf(launched->signature, operands);
  const hipx_signature& kernel = launched->signature;
  const size_t size =
      packed.count < kernel.parameter_count ? kernel.parameters[packed.count].offset : packed.bytes.size();
  log.lastLaunch = {0, kernel.kernel_id, {packed.bytes.data(), packed.bytes.data() + size}};
}

char* writeDetails(char* out, const LastLaunch* launch, uint32_t stack) {
  CallDetails details{0, 0, stack};
  if (launch != nullptr) {
    details = {static_cast<uint32_t>(launch->arguments.size()), launch->kernel, stack};
    out = std::fill_n(std::copy(launch->arguments.begin(), launch->arguments.end(), out),
                      -details.argumentsSize % 4, 0);
  }
  std::memcpy(out, &details, sizeof details);
  return out + sizeof details;
}

// For a few words, a call of memcpy costs more than the copy. `size` is rounded up to whole words.
__attribute__((always_inline)) inline void copyWords(char* to, const void* from, size_t size) {
  const auto copy = [&](size_t at) {
    uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(from) + at, sizeof word);
    __asm__("" : "+r"(word));  // keeps the compiler from making that call after all
    std::memcpy(to + at, &word, sizeof word);
  };
  size_t at = 0;
  for (; at + 32 <= size; at += 32) copy(at), copy(at + 8), copy(at + 16), copy(at + 24);
  for (; at < size; at += 8) copy(at);
}

// Writes all but the times. Until the call ends, its stack stands in the place of the end. Returns the size.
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
  new (record)
      EventHead{header, call->thread->tid, 0, static_cast<uint16_t>(open.depth), open.id, 0, open.stack};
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
  open.record = nullptr;
  const bool isPaused = self.recorder->isPaused();
  if (plan.role > Role::LaunchesKernel ? isLeftOut(log, plan.role, isPaused) : isPaused) return 0;
  open.stack = 0;
  if (plan.hasStack) {
    const detail::Preserved preserved(*call->thread);
    open.stack = self.recorder->stackId();
  }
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
  if (open.record == nullptr) return 0;
  const LastLaunch* launch = isWanted && plan.role == Role::LaunchesKernel ? &log.lastLaunch : nullptr;
  if (launch != nullptr && launch->callId != open.id) lookUpLaunch(*self.recorder, log, {function, call});
  const size_t mostDetails =
      sizeof(CallDetails) + (launch != nullptr ? paddedTo8(launch->arguments.size()) : 0);
  if (char* record = isWanted ? log.reserve(open.size + plan.mostAfter + mostDetails) : nullptr) {
    copyWords(record, open.record, open.size);
    copyWords(record + plan.resultAt, call->result, function.result_size);
    char* after = record + open.size;
    if (plan.mostAfter != 0)
      after = writeCaptures(after, function, hooks::argumentsOf(call), Moment::AfterCall, succeeded);
    const bool hasDetails = launch != nullptr || open.stack != 0;
    if (hasDetails) after = writeDetails(after, launch, open.stack);
    auto& head = *reinterpret_cast<EventHead*>(record);
    head.header.size = static_cast<uint32_t>(after - record);
    head.flags = (succeeded ? 0 : kCallFailed) | (hasDetails ? kCallHasDetails : 0);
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
    for (const size_t index : functions) {
      Plan& plan = self->plans[index] = planFor(hooks::kFunctions[index]);
      plan.role = roleOf(hooks::kFunctions[index]);
      plan.hasStack = recorder->settings().hasStacks && deservesStack(hooks::kFunctions[index]);
      if (plan.role == Role::LaunchesKernel) gpu::trackOperations(), gpu::trackModules();
    }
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
