#include "gpu/queues/submitter.h"

#include <cstdlib>
#include <cstring>
#include <hipx/generated/api.hpp>

#include "common/boot_time.h"
#include "common/exception_barrier.h"
#include "gpu/calls/operations.h"
#include "gpu/counters/selection.h"
#include "gpu/queues/annotations.h"
#include "gpu/queues/queues.h"
#include "hooks/handles.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

// Lives in the state of a HIP call, which is only zeroed memory.
struct OpenCall {
  std::shared_ptr<Submitter> submitter;
  OpenCall* outer;
};
thread_local OpenCall* innermost = nullptr;

std::atomic<int> users{0};
std::atomic<SubmitterObserver> observer{nullptr};

std::shared_ptr<Submitter> newSubmitter(const hipx_site* site) {
  const hooks::ThreadState& thread = hooks::currentThread();
  auto submitter = unknownSubmitter();
  submitter->thread = thread.tid;
  submitter->annotation = currentAnnotation();
  // In a call that a tool's hook makes, the thread's activity names that hook and not this site.
  submitter->isHidden = thread.activity != reinterpret_cast<uintptr_t>(site);
  return submitter;
}

int enterHipCall(hipx_call* call, const hipx_site* site) {
  if (users.load(std::memory_order_relaxed) == 0) return 0;
  const detail::Preserved preserved(*call->thread);
  if (hooks::currentThread().knowsLastError) learnHipOrdinals();
  innermost =
      new (hipx_call_state(call, site->user, sizeof(OpenCall))) OpenCall{newSubmitter(site), innermost};
  Submitter& submitter = *innermost->submitter;
  submitter.callId = hipx_call_id(call);
  submitter.function = site->function;
  submitter.stream = streamOf(Operands(hooks::functionOf(*site), call));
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

// All forms of hsa_queue_add_write_index have this layout.
int leaveReservation(hipx_call* call, const hipx_site* site) {
  if (users.load(std::memory_order_relaxed) == 0) return 0;
  const detail::Preserved preserved(*call->thread);
  const auto& args = hooks::argumentsOf<api::hsa_queue_add_write_index_screlease>(call);
  Queue* queue = findQueue(args.queue);
  if (queue == nullptr) noteForeignQueue();
  if (queue == nullptr || args.value > args.queue->size) return 0;
  const auto submitter = currentSubmitter(site);
  for (uint64_t i = 0; i < args.value; i++) {
    queue->reserve({hooks::resultOf<uint64_t>(*call) + i, submitter,
                    submitter->isHidden ? OutstandingWork() : OutstandingWork::begin()});
  }
  return 0;
}

std::vector<size_t> functionsThatSubmit() {
  std::vector<size_t> all;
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
    hooks::track<enterHipCall, leaveHipCall>(functionsThatSubmit(), &users);
    hooks::track<nullptr, leaveReservation>(hooks::findFunctions("hsa_queue_add_write_index_*"));
    return true;
  }();
  users++;
  return hooks::issueHandle([] { users--; });
}

std::shared_ptr<Submitter> currentSubmitter(const hipx_site* site) {
  // A hook on one of the HSA calls that HIP makes may submit work of its own.
  const bool isHidden = hooks::currentThread().activity != reinterpret_cast<uintptr_t>(site);
  const bool isPartOfCall = innermost != nullptr && innermost->submitter->isHidden == isHidden;
  return isPartOfCall ? innermost->submitter : newSubmitter(site);
}

std::shared_ptr<Submitter> unknownSubmitter() {
  auto submitter = std::make_shared<Submitter>();
  submitter->time = bootTime();
  submitter->counters = counters::setForLaunch();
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
