#include "trace/tracer.h"

#include <hipx/abi/trace.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <map>

#include "common/boot_time.h"
#include "common/exception_barrier.h"
#include "common/gaps.h"
#include "common/immortal.h"
#include "common/messages.h"
#include "gpu/activity/delivery.h"
#include "gpu/calls/operations.h"
#include "hooks/call/captures.h"
#include "hooks/handles.h"
#include "hooks/process_end.h"
#include "hooks/registry_lock.h"
#include "trace/allocations.h"
#include "trace/calls.h"
#include "trace/description.h"
#include "trace/device_work.h"
#include "trace/selection.h"

namespace hipx::trace {
namespace {

// From a start to a stop. Its hooks keep it alive for as long as a thread may be in one.
struct Session {
  ~Session() {
    if (tool.destroy != nullptr) tool.destroy(tool.user);
  }

  hipx_tracer tool{};
  Selection selection;
  bool tracesSubmittingCalls = false;
  std::shared_ptr<Recorder> recorder;
  const uint64_t started = bootTime();
  std::atomic<uint64_t> stopped{UINT64_MAX};
  std::vector<hipx_handle> callHooks;
  hipx_handle listener = 0;
  hipx_handle faultListener = 0;

  bool followsPauses() const { return recorder != nullptr && recorder->settings().followsPauses; }

  bool wants(const hipx_activity& work) const {
    if (work.submitted < started || work.submitted > stopped) return false;
    if ((work.flags & HIPX_ACTIVITY_PAUSED) != 0 && followsPauses()) return false;
    if (work.kind == HIPX_ACTIVITY_KERNEL) return selection.kernels;
    return work.kind == HIPX_ACTIVITY_COPY ? selection.copies : selection.fills;
  }
};

using SharedSession = std::shared_ptr<Session>;
struct Running : std::map<hipx_handle, SharedSession> {};

const Session& sessionOf(void* user) { return **static_cast<SharedSession*>(user); }
void release(void* user) { delete static_cast<SharedSession*>(user); }

template <hooks::Callback hipx_tracer::* Member>
int forwardCall(hipx_call* call, const hipx_site* site) {
  const hipx_tracer& tool = sessionOf(site->user).tool;
  const hipx_site own{tool.*Member, tool.user, site->function};
  own.callback(call, &own);
  return 0;
}

void takeActivity(void* event, void* user) {
  const Session& session = sessionOf(user);
  const auto& batch = *static_cast<const hipx_activity_batch*>(event);
  std::vector<hipx_activity> wanted;
  std::copy_if(batch.records, batch.records + batch.count, std::back_inserter(wanted),
               [&](const hipx_activity& work) { return session.wants(work); });
  if (session.recorder != nullptr) {
    for (const hipx_activity& work : wanted)
      recordDeviceWork(*session.recorder, work, RecordKind::Activity, session.tracesSubmittingCalls);
  }
  if (session.tool.activity == nullptr || wanted.empty()) return;
  const hipx_activity_batch own{sizeof own, static_cast<uint32_t>(wanted.size()), sizeof(hipx_activity),
                                wanted.data()};
  gpu::deliverToTool(
      own, [&](const hipx_activity_batch& part) { session.tool.activity(&part, session.tool.user); });
}

// So that a reader can tell which kernels had not ended, however the process does.
void takeSubmission(void* event, void* user) {
  const Session& session = sessionOf(user);
  const auto& kernel = *static_cast<const hipx_activity*>(event);
  if (session.wants(kernel))
    recordDeviceWork(*session.recorder, kernel, RecordKind::Submission, session.tracesSubmittingCalls);
}

void takeFault(void* event, void* user) {
  sessionOf(user).recorder->define(RecordKind::Fault, describeFault(*static_cast<const gpu::Fault*>(event)));
}

int afterNaming(hipx_call* call, const hipx_site* site) {
  const detail::Preserved preserved(*call->thread);
  sessionOf(site->user).recorder->nameThread();
  return 0;
}

int afterPausing(hipx_call* call, const hipx_site* site) {
  const detail::Preserved preserved(*call->thread);
  Recorder& recorder = *sessionOf(site->user).recorder;
  recorder.markInterrupted();
  if (*reinterpret_cast<uint64_t*>(hooks::argumentsOf(call)) == 0) recorder.notePause(true);
  return 0;
}

int afterResuming(hipx_call* call, const hipx_site* site) {
  const detail::Preserved preserved(*call->thread);
  sessionOf(site->user).recorder->notePause(false);
  return 0;
}

template <void (*Take)(void* event, void* user)>
hipx_listener listenerFor(const SharedSession& session) {
  const auto take = [](void* event, void* user) { survives([&] { Take(event, user); }); };
  return {sizeof(hipx_listener), take, new SharedSession(session), release, nullptr, session->tool.origin};
}

template <hooks::Callback Exit>
void hookRoctx(const SharedSession& session, const char* function) {
  session->callHooks.push_back(hooks::addHook(
      hooks::functionsNamed(function),
      {nullptr, hooks::guarded<Exit>, new SharedSession(session), release, hooks::Stage::Record}));
}

bool submitsWork(size_t function) {
  const gpu::FunctionTraits* traits =
      function < release::kFunctionCount ? gpu::kFunctionTraits[function] : nullptr;
  return traits != nullptr && traits->meaning != gpu::Meaning::Alloc && traits->meaning != gpu::Meaning::Free;
}

// The callbacks' hook comes first, so that their time is not part of a recorded call.
void install(const SharedSession& session) {
  const hipx_tracer& tool = session->tool;
  const std::vector<size_t>& functions = session->selection.functions;
  session->tracesSubmittingCalls = std::any_of(functions.begin(), functions.end(), submitsWork);
  if (session->selection.hasDeviceWork() && (session->recorder != nullptr || tool.activity != nullptr)) {
    const hipx_listener listener = listenerFor<takeActivity>(session);
    session->listener = hipx_on_activity(&listener);
  }
  if (tool.enter != nullptr || tool.exit != nullptr) {
    session->callHooks.push_back(
        hooks::addHook(functions, {tool.enter != nullptr ? forwardCall<&hipx_tracer::enter> : nullptr,
                                   tool.exit != nullptr ? forwardCall<&hipx_tracer::exit> : nullptr,
                                   new SharedSession(session), release, hooks::Stage::Record}));
  }
  if (session->recorder == nullptr) return;
  if (session->selection.kernels) {
    session->callHooks.push_back(gpu::submissionListeners.add(listenerFor<takeSubmission>(session)));
  }
  if (session->listener != 0)
    session->faultListener = gpu::faultListeners.add(listenerFor<takeFault>(session));
  hookRoctx<afterNaming>(session, "roctxNameOsThread");
  if (session->followsPauses()) {
    hookRoctx<afterPausing>(session, "roctxProfilerPause");
    hookRoctx<afterResuming>(session, "roctxProfilerResume");
  }
  if (session->selection.allocations) session->callHooks.push_back(recordAllocations(session->recorder));
  for (const hipx_handle hook : recordCalls(session->recorder, functions)) session->callHooks.push_back(hook);
}

hipx_trace_counts finishFile(Session& session, uint64_t missing) {
  const Tally tally = session.recorder != nullptr ? session.recorder->finish(missing) : Tally{};
  return {missing, tally.written, tally.dropped, {}};
}

std::optional<hipx_trace_counts> stop(hipx_handle handle, uint64_t limitNanoseconds) {
  SharedSession session;
  {
    const hooks::RegistryLock lock;
    auto entry = immortal<Running>().extract(handle);
    if (!entry) return std::nullopt;
    session = std::move(entry.mapped());
  }
  session->stopped = bootTime();
  for (const hipx_handle hook : session->callHooks) hipx_remove(hook);
  const uint64_t missing = session->listener != 0 ? hipx_flush_activity(limitNanoseconds) : 0;
  hipx_remove(session->listener);
  hipx_remove(session->faultListener);
  if (session->followsPauses()) ignorePauses();
  return finishFile(*session, missing);
}

Running copyOfRunning() {
  const hooks::RegistryLock lock;
  return immortal<Running>();
}

// Device activity has had its wait by now. The hooks stay, as other threads may still be making calls.
void finishAtExit() {
  for (const auto& [handle, session] : copyOfRunning())
    finishFile(*session, session->listener != 0 ? hipx_flush_activity(0) : 0);
}

// The program may change its folder later.
std::string absolute(const char* path) {
  char current[PATH_MAX];
  return *path == '/' || getcwd(current, sizeof current) == nullptr ? path
                                                                    : std::string(current) + '/' + path;
}

// `settings` has what the ABI lacks.
hipx_handle start(const hipx_tracer& tool, RecorderSettings settings) {
  [[maybe_unused]] static const bool finishesAtExit = (hooks::atVeryEnd(finishAtExit), true);
  const char* patterns = tool.select != nullptr ? tool.select : kDefaultSelection;
  std::optional<Selection> selection = parseSelection(patterns);
  if (!selection) return hooks::refuse(tool.origin, tool.user, tool.destroy);
  for (const void* code :
       {reinterpret_cast<const void*>(tool.enter), reinterpret_cast<const void*>(tool.exit),
        reinterpret_cast<const void*>(tool.activity)}) {
    if (code != nullptr) hooks::keepLoaded(code);
  }

  const auto session = std::make_shared<Session>();
  session->tool = tool;
  session->selection = std::move(*selection);
  if (tool.directory != nullptr) {
    settings.directory = absolute(tool.directory);
    settings.selection = patterns;
    settings.failedCallsOnly = (tool.flags & HIPX_TRACER_FAILED_CALLS) != 0;
    settings.hasDeviceWork = session->selection.hasDeviceWork();
    session->recorder = std::make_shared<Recorder>(std::move(settings));
    session->recorder->open();
  }
  install(session);

  const auto handle = std::make_shared<hipx_handle>();
  *handle = hooks::issueHandle([handle] { stop(*handle, 0); });
  const hooks::RegistryLock lock;
  immortal<Running>().emplace(*handle, session);
  return *handle;
}

}  // namespace

void openFiles() {
  for (const auto& [handle, session] : copyOfRunning()) {
    if (session->recorder != nullptr) session->recorder->open();
  }
}

hipx_handle startFrom(char* (*variable)(const char* name), bool isAttached) {
  const auto setting = [&](const char* name) -> const char* {
    const char* value = variable(name);
    return value != nullptr && *value != 0 ? value : nullptr;
  };
  const auto isOn = [&](const char* name) { return setting(name) != nullptr && *setting(name) != '0'; };
  hipx_tracer tool{};
  tool.directory = setting("HIPX_TRACE");
  if (tool.directory == nullptr) return 0;
  tool.select = setting("HIPX_TRACE_SELECT");
  if (isOn("HIPX_TRACE_FAILED")) tool.flags = HIPX_TRACER_FAILED_CALLS;
  RecorderSettings settings;
  settings.hasStacks = isOn("HIPX_TRACE_STACKS");
  settings.followsPauses = true;
  settings.isAttached = isAttached;
  if (const char* follower = setting("HIPX_TRACE_FOLLOWER")) {
    if (access(tool.directory, F_OK) != 0) return 0;  // this process has outlived it
    settings.follower = static_cast<pid_t>(strtol(follower, nullptr, 10));
  }
  const bool isSound =
      followPauses(setting("HIPX_TRACE_PERIODS"), setting("HIPX_TRACE_ORIGIN"), isOn("HIPX_TRACE_REGIONS"));
  if (!isSound) warn("%s", hipx_error());
  // The selection may name what only the build for another release has.
  const hipx_handle tracer = isSound ? start(tool, std::move(settings)) : 0;
  if (tracer != 0) return tracer;
  ignorePauses();
  countGap(HIPX_GAP_PROCESS, 1, (std::string("a process was not traced: ") + hipx_error()).c_str());
  return 0;
}

}  // namespace hipx::trace

using namespace hipx;

hipx_handle hipx_start_tracer(const hipx_tracer* tracer) {
  const detail::Preserved preserved(hooks::currentThread());
  if (!hooks::isWhole(tracer)) return 0;
  hipx_tracer known{};
  std::memcpy(&known, tracer, std::min<size_t>(tracer->size, sizeof known));
  return trace::start(known, {});
}

int hipx_stop_tracer(hipx_handle tracer, uint64_t limitNanoseconds, hipx_trace_counts* counts) {
  const detail::Preserved preserved(hooks::currentThread());
  const std::optional<hipx_trace_counts> counted = trace::stop(tracer, limitNanoseconds);
  if (!counted) return fail("that tracer is not running");
  hipx_remove(tracer);
  if (counts != nullptr) *counts = *counted;
  return 0;
}

uint64_t hipx_trace_time() { return bootTime(); }

int hipx_call_failed(const hipx_call* call, const hipx_site* site) {
  return hooks::hasSucceeded(hooks::functionOf(*site), *call) ? 0 : 1;
}
