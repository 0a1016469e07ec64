#include "startup/attachment.h"

#include <hipx/abi/trace.h>
#include <sys/prctl.h>

#include <hipx/gaps.hpp>

#include "bridge/connection.h"
#include "bridge/host_wait.h"
#include "bridge/subscriptions.h"
#include "common/background_thread.h"
#include "common/exception_barrier.h"
#include "common/forks.h"
#include "common/messages.h"
#include "common/polling.h"
#include "hooks/dispatch.h"
#include "hooks/handles.h"
#include "hooks/reclaim.h"
#include "hooks/registry.h"
#include "startup/platform.h"
#include "startup/tools.h"
#include "trace/tracer.h"

namespace hipx::startup {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds kLongestWaitForGpu = 2s;

struct Attachment {
  bridge::Channel* channel = nullptr;
  hipx_handle tracer = 0;
  hipx_handle lastEarlierHandle = 0;
  uint32_t gapsMark = 0;
};

// The child of a fork has inherited the hooks, and has no thread yet that would take them away.
enum class State { Detached, Attached, Inherited };
std::atomic<State> state{State::Detached};
std::atomic<pid_t> attachedHost{0};
// These belong to the thread that has made the state Attached.
Attachment current;
std::atomic<bool> hasHostCome{false};
bool hasOwnHipx = true;  // the program has loaded hipx itself, so hooks that appear may be its own

bool claimFrom(State expected) { return state.compare_exchange_strong(expected, State::Attached); }

char* setting(const char* name) {
  const size_t length = strlen(name);
  for (char* entry = current.channel->settings; *entry != 0; entry += strlen(entry) + 1) {
    if (strncmp(entry, name, length) == 0 && entry[length] == '=') return entry + length + 1;
  }
  return nullptr;
}

void warnHost(const char* message) {
  if (bridge::Channel* channel = bridge::connect()) channel->warnings.add(HIPX_GAP_PROCESS, 0, message, 1);
}

bool isWanted(const bridge::Channel& channel) {
  return channel.wantsDetach == 0 && bridge::isServing(channel.lifeline);
}

void stopTools() {
  if (current.tracer != 0) {
    hipx_stop_tracer(current.tracer, kLongestWaitForGpu.count(), nullptr);
  } else if (bridge::isServing(current.channel->lifeline)) {
    countGap(HIPX_GAP_DEVICE_WORK, hipx_flush_activity(kLongestWaitForGpu.count()),
             "a kernel or copy had not ended when hipx detached");
  }
  bridge::unsubscribe();
  if (hasOwnHipx) return;
  for (const hipx_handle handle : hooks::toolsHandlesAfter(current.lastEarlierHandle)) hipx_remove(handle);
}

void detach() {
  if (current.channel != nullptr) survives(stopTools);
  if (hooks::rest()) forgetGapsSince(current.gapsMark);
  // The trace's file is closed once the last thread has left the calls that it was in.
  pollUntil([] { return hooks::collectRetired(true); }, 100ms);
  warningSink = nullptr;
  attachedHost = 0;
  state = State::Detached;
}

void* watchHost(void* = nullptr) {
  prctl(PR_SET_NAME, bridge::kAttachedThread);
  bridge::HostWait wait(current.channel->lifeline);
  while (isWanted(*current.channel)) wait.pause(20ms);
  survives(detach);
  return nullptr;
}

void inheritInChild() {
  if (state == State::Detached) return;
  state = attachedHost != 0 ? State::Inherited : State::Detached;
  hooks::unprepareThread();
}

// The host did not hear what was found as this library was loaded.
void tellOfRuntimes() {
  for (const Gap& gap : gaps()) shareGap(gap.kind, gap.count, gap.reason);
  for (size_t index = 0; index < attach::libraryCount(); index++) {
    const auto library = static_cast<attach::Library>(index);
    const attach::Attachment& found = attach::attachmentOf(library);
    if (found.object) attach::onFound(library, found.route, found.object.path());
    if (library == attach::Library::Hip && found.route == attach::Route::LateExports) {
      reportGap(HIPX_GAP_CALLS,
                "HIP has no dispatch table before 6.1, so any call through a pointer that the program took "
                "before hipx arrived, as from dlsym, is not seen");
    }
  }
}

// This and attachUntilTheEnd give the reason if they cannot attach, and otherwise null.
const char* begin(const char* channelPath, pid_t host) {
  bridge::unsubscribe();
  const std::vector<hipx_handle> earlier = hooks::toolsHandlesAfter(0);
  current = {nullptr, 0, earlier.empty() ? 0 : earlier.front(), markGaps()};
  warningSink = warnHost;
  current.channel = bridge::connectTo(channelPath);
  if (current.channel == nullptr) {
    survives(detach);
    return "it cannot map hipx's shared memory, or it has the libhipx_sdk of another build, which stays "
           "until it ends";
  }
  inForkedChild(ForkStage::Attachment, inheritInChild);
  attachedHost = host;
  survives([&] {
    const hooks::HiddenCalls hidden;
    hooks::wake();
    tellOfRuntimes();
    joinRunningPlatform([] {
      current.tracer = trace::startFrom(setting, true);
      loadAttachedTools(toolsIn(setting("HIPX_TOOLS")));
    });
  });
  return nullptr;
}

const char* attachUntilTheEnd(const char* channelPath, pid_t host, bool wasOpened) {
  hasHostCome = true;
  if (claimFrom(State::Inherited)) {
    if (attachedHost == host) return watchHost(), nullptr;
    detach();
  }
  // A program that has only just started may still be running its libraries' constructors.
  pollUntil(isPlatformConstructed, 3s);
  {
    const hooks::HiddenCalls hidden;
    hooks::ensureStarted();
  }
  if (attachedHost == host) return nullptr;  // the child of a fork has got its own thread meanwhile
  // An earlier attachment, whose host has died, may still be waiting for the GPU.
  if (!pollUntil([] { return claimFrom(State::Detached); }, kLongestWaitForGpu + 1s))
    return "another hipx is attached to it";
  if (const bridge::Channel* own = bridge::connect();
      own && bridge::hasLivingOwner(own->lifeline.hostAlive)) {
    state = State::Detached;
    return "it runs under another hipx";
  }
  if (wasOpened) hasOwnHipx = false;
  const char* refusal = begin(channelPath, host);
  if (refusal == nullptr) watchHost();
  return refusal;
}

}  // namespace

bool hasHadHost() { return hasHostCome; }

void followInheritedAttachment() {
  if (!claimFrom(State::Inherited)) return;
  if (!isWanted(*current.channel) || !startBackgroundThread(bridge::kAttachedThread, watchHost)) detach();
}

}  // namespace hipx::startup

// Its caller may be of another version of hipx, so its parameters never change.
extern "C" HIPX_API const char* hipx_attach(const char* channelPath, pid_t host, bool wasOpened) {
  const char* refusal = "it has run out of memory";
  hipx::survives([&] { refusal = hipx::startup::attachUntilTheEnd(channelPath, host, wasOpened); });
  return refusal;
}
