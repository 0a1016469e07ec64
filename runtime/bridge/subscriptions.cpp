#include "bridge/subscriptions.h"

#include <map>
#include <mutex>

#include "bridge/blocking.h"
#include "bridge/connection.h"
#include "bridge/host_wait.h"
#include "bridge/natives.h"
#include "bridge/numbering.h"
#include "bridge/observer.h"
#include "bridge/slot_lease.h"
#include "common/background_thread.h"
#include "common/exception_barrier.h"
#include "common/forks.h"
#include "common/gaps.h"
#include "common/immortal.h"
#include "gpu/calls/graphs.h"
#include "hooks/registry.h"

namespace hipx::bridge {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kAllTools = ~0U;
constexpr uint64_t kMustLookAgain = ~uint64_t{0};

struct Installed {
  std::map<uint32_t, hipx_handle> handles;  // by id
};
// Recursive: subscribing to an event may deliver one at once, after which subscriptions are checked again.
std::recursive_mutex* installing = nullptr;
std::atomic<uint64_t> appliedVersion{kMustLookAgain};
bool hasScripts = false;
std::atomic<bool> isFollowing{false};
std::atomic<bool> hasWatcher{false};

hipx_handle listen(const Subscription::Terms& terms, void* user) {
  const hipx_listener listener{sizeof listener, forwardEvent, user, nullptr, terms.options, {}};
  struct {
    hipx_call call;
    const hipx_listener* argument;
  } frame{{}, &listener};
  kNatives[terms.native].invoke(&frame.call);
  return hooks::resultOf<hipx_handle>(frame.call);
}

hipx_handle install(uint32_t id, const Subscription::Terms& terms, std::atomic<uint64_t>& dropped) {
  void* user = reinterpret_cast<void*>(uintptr_t{id});
  switch (terms.kind) {
    case Kind::Enter: return hooks::addHook(functionsIn(terms), {forwardEnter, nullptr, user});
    case Kind::Exit: return hooks::addHook(functionsIn(terms), {nullptr, forwardExit, user});
    case Kind::Observe: return hooks::addHook(functionsIn(terms), makeObserver(id, nullptr));
    case Kind::ObserveLossy: return hooks::addHook(functionsIn(terms), makeObserver(id, &dropped));
    case Kind::Listen: return listen(terms, user);
  }
  return 0;
}

// From id to entry, which puts them in the order of registration.
std::map<uint32_t, uint32_t> readWanted(Channel& channel) {
  std::map<uint32_t, uint32_t> wanted;
  for (uint32_t entry = 0; entry < channel.subscriptionsUsed.load(); entry++) {
    if (const uint32_t id = channel.subscriptions[entry].id.load()) wanted.emplace(id, entry);
  }
  return wanted;
}

void synchronize(Channel& channel, uint32_t lastTool) {
  const hooks::HiddenCalls hidden;
  const std::lock_guard lock(*installing);
  if (&channel != connect()) return;  // it is that of an earlier attachment
  const uint32_t version = channel.subscriptionsVersion.load();
  const bool isServed = liveChannel() != nullptr && channel.areHooksSuspended == 0;
  const auto wanted = isServed ? readWanted(channel) : std::map<uint32_t, uint32_t>();
  auto& handles = immortal<Installed>().handles;
  for (auto each = handles.begin(); each != handles.end();) {
    if (wanted.count(each->first) == 0) hipx_remove(each->second);
    each = wanted.count(each->first) == 0 ? handles.erase(each) : std::next(each);
  }
  for (const auto& [id, entry] : wanted) {
    if (handles.count(id) != 0) continue;
    const Subscription::Terms terms = channel.subscriptions[entry].terms;
    const bool wasReusedMeanwhile = channel.subscriptions[entry].id.load() != id;
    if (wasReusedMeanwhile || terms.tool > lastTool) continue;
    handles[id] = 0;  // so that an event which arrives meanwhile does not have it installed again
    const hipx_handle handle = install(id, terms, channel.dropped[entry]);
    handles[id] = handle;
  }
  if (lastTool == kAllTools) appliedVersion = version;
}

// A hook that a timer adds must arrive although the program may never talk to the host.
void* watch(void* watched) {
  Channel& channel = *static_cast<Channel*>(watched);
  while (liveChannel() == &channel && isServing(channel.lifeline)) {
    futexWait(channel.subscriptionsVersion, static_cast<uint32_t>(appliedVersion.load()), 1s);
    applySubscriptionChanges(channel);
  }
  giveUpOnHost(channel);
  synchronize(channel, kAllTools);
  return nullptr;
}

// The child's watcher starts with its first hooked call, as most children only exec.
void resetInChild() {
  forgetOwnSlot();
  new (installing) std::recursive_mutex();
  hasWatcher = false;
  appliedVersion = kMustLookAgain;
}

Channel* prepare() {
  Channel* channel = connect();
  if (channel == nullptr || installing != nullptr) return channel;
  installing = new std::recursive_mutex();
  onFork(ForkStage::Subscriptions, [] { installing->lock(); }, [] { installing->unlock(); }, resetInChild);
  return channel;
}

}  // namespace

void subscribeToolsUpTo(uint32_t position) {
  hasScripts = true;
  if (Channel* channel = prepare()) synchronize(*channel, position);
}

void followSubscriptions() {
  Channel* channel = prepare();
  // With C++ tools alone, the host only hears what was attached.
  if (channel == nullptr || (!hasScripts && channel->subscriptionsUsed == 0)) return;
  isFollowing = true;
  // Hooks that begin later should know the graphs and modules that the program makes meanwhile.
  if (channel->areHooksSuspended != 0) gpu::trackGraphs();
  applySubscriptionChanges(*channel);
}

void unsubscribe() {
  Channel* channel = prepare();
  if (channel == nullptr) return;
  const std::lock_guard lock(*installing);
  isFollowing = false;
  disconnect();
  synchronize(*channel, kAllTools);
  leaveHost();
  futexWakeAll(channel->subscriptionsVersion);
  hasScripts = hasWatcher = false;
  appliedVersion = kMustLookAgain;
}

void applySubscriptionChanges(Channel& channel) {
  if (appliedVersion.load(std::memory_order_acquire) == channel.subscriptionsVersion.load() || !isFollowing)
    return;
  survives([&] {
    synchronize(channel, kAllTools);
    if (!hasWatcher.exchange(true) && !startBackgroundThread("hipx-hooks", persistently<watch>, &channel)) {
      reportGap(HIPX_GAP_HOOKS, "cannot start a thread, so hooks that are added later may not take effect");
    }
  });
}

}  // namespace hipx::bridge
