#include "gpu/queues/submitter.h"

#include <cstdlib>
#include <cstring>
#include <hipx/generated/api.hpp>

#include "common/boot_time.h"
#include "common/exception_barrier.h"
#include "gpu/calls/annotations.h"
#include "gpu/calls/stream_ids.h"
#include "gpu/devices/devices.h"
#include "hooks/dispatch.h"
#include "hooks/handles.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

// Lives in the state of a HIP call, which is only zeroed memory.
struct OpenCall {
  std::shared_ptr<Submitter> submitter;
  OpenCall* outer;
  hipx_call* call;
};
thread_local OpenCall* innermost = nullptr;

std::atomic<int> users{0};
std::atomic<SubmitterObserver> observer{nullptr};

std::shared_ptr<const LibraryCall> currentLibraryCall() {
  const hooks::ActivityScope* scope = hooks::innermostAddedCall();
  if (scope == nullptr) return nullptr;
  return std::make_shared<LibraryCall>(
      LibraryCall{scope->function,
                  hipx_call_id(scope->call),
                  {hooks::argumentsOf(scope->call), scope->function->args_size}});
}

std::shared_ptr<Submitter> newSubmitter(bool isHidden) {
  auto submitter = unknownSubmitter();
  submitter->libraryCall = currentLibraryCall();
  submitter->thread = hooks::currentThread().tid;
  submitter->annotation = currentAnnotation();
  submitter->isHidden = isHidden;
  return submitter;
}

KnownStream identify(Stream stream) { return {stream, streamIdOf(stream)}; }

void noteStreams(Submitter& submitter, const hooks::Function& function, hipx_call* call) {
  if (traitsOf(function) == nullptr) {
    // The functions that wait for a value or write one all have their stream first.
    submitter.stream = identify(hooks::argumentsOf<api::hipStreamWaitValue32>(call).stream);
    return;
  }
  const Operands first(function, call);
  submitter.stream = identify(streamOf(first));
  if (first.traits().meaning != Meaning::Launch || first.count() < 2) return;
  // HIP refuses more launches than there are GPUs.
  for (size_t i = 0; i < std::min(first.count(), devices().size()); i++) {
    Stream stream = streamOf(first.at(i));
    submitter.streamsByDevice.emplace_back(deviceOf(stream), identify(stream));
  }
}

int enterHipCall(hipx_call* call, const hipx_site* site) {
  if (!areSubmittersTracked()) return 0;
  const detail::Preserved preserved(*call->thread);
  if (hooks::currentThread().knowsLastError) learnHipOrdinals();
  innermost = new (hipx_call_state(call, site->user, sizeof(OpenCall)))
      OpenCall{newSubmitter(isHiddenCall(site)), innermost, call};
  Submitter& submitter = *innermost->submitter;
  submitter.callId = hipx_call_id(call);
  submitter.function = site->function;
  noteStreams(submitter, hooks::functionOf(*site), call);
  if (const SubmitterObserver observe = observer) observe(submitter, call, site, false);
  return 0;
}

int leaveHipCall(hipx_call* call, const hipx_site* site) {
  if (innermost == nullptr) return 0;
  const detail::Preserved preserved(*call->thread);
  auto* open = static_cast<OpenCall*>(hipx_call_state(call, site->user, sizeof(OpenCall)));
  if (open != innermost) return 0;
  survives([&] {
    learnHipOrdinals();
    if (const SubmitterObserver observe = observer) observe(*open->submitter, call, site, true);
  });
  innermost = open->outer;
  open->~OpenCall();
  return 0;
}

std::vector<size_t> functionsThatSubmit() {
  // HIP waits for a value, and writes one, by kernels of its own.
  std::vector<size_t> all = hooks::findFunctions("hipStreamWaitValue*, hipStreamWriteValue*");
  for (size_t index = 0; index < release::kFunctionCount; index++) {
    if (strcmp(hooks::kFunctions[index].name, "hipStreamBatchMemOp") == 0) all.push_back(index);
  }
  for (const Meaning meaning : {Meaning::Launch, Meaning::Copy, Meaning::Fill}) {
    const std::vector<size_t> functions = functionsThat(meaning);
    all.insert(all.end(), functions.begin(), functions.end());
  }
  return all;
}

}  // namespace

// The hooks stay once they are there: one that was removed in mid-call would leave that call open for good.
hipx_handle trackSubmitters() {
  [[maybe_unused]] static const bool areHooked = [] {
    trackOperations();
    trackStreams();
    hooks::followAddedCalls();
    hooks::track<enterHipCall, leaveHipCall>(functionsThatSubmit(), &users);
    followPacketWriters();
    return true;
  }();
  users++;
  return hooks::issueHandle([] { users--; });
}

bool areSubmittersTracked() { return users.load(std::memory_order_relaxed) != 0; }

// In a call that a tool's hook makes, the thread's activity names that hook and not this site.
bool isHiddenCall(const hipx_site* site) {
  return hooks::currentThread().activity != reinterpret_cast<uintptr_t>(site);
}

std::shared_ptr<Submitter> currentSubmitter(bool isHidden) {
  // A hook on one of the HSA calls that HIP makes may submit work of its own.
  if (innermost != nullptr && innermost->submitter->isHidden == isHidden) return innermost->submitter;
  auto submitter = newSubmitter(isHidden);
  if (!callsSubmitTheirOwnWork()) submitter->stream.id = streamIdOfWorker();
  return submitter;
}

void* const* parametersOfOpenLaunch(const Submitter& submitter) {
  if (innermost == nullptr || innermost->submitter.get() != &submitter) return nullptr;
  const auto& function = *static_cast<const hooks::Function*>(submitter.function);
  if (traitsOf(function) == nullptr) return nullptr;
  const Operands operands(function, innermost->call);
  return operands.has(Role::Count) ? nullptr : operands.pointer<void**>(Role::Params);
}

std::shared_ptr<Submitter> unknownSubmitter() {
  auto submitter = std::make_shared<Submitter>();
  submitter->time = bootTime();
  const auto isPaused = pauseTest.load(std::memory_order_relaxed);
  submitter->isPaused = isPaused != nullptr && isPaused();
  if (!submitter->isPaused) submitter->counters = countersForLaunch();
  return submitter;
}

void observeSubmitters(SubmitterObserver observe) { observer = observe; }

bool callsSubmitTheirOwnWork() {
  // HIP, too, reads it only once.
  static const bool isDirect = [] {
    const char* setting = getenv("AMD_DIRECT_DISPATCH");
    return setting == nullptr || (strcmp(setting, "0") != 0 && strcmp(setting, "false") != 0);
  }();
  return isDirect;
}

}  // namespace hipx::gpu
