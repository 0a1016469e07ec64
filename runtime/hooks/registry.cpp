#include "hooks/registry.h"

#include <algorithm>
#include <string>
#include <utility>

#include "common/immortal.h"
#include "common/messages.h"
#include "hooks/dispatch.h"
#include "hooks/handles.h"
#include "hooks/reclaim.h"
#include "hooks/registry_lock.h"

namespace hipx::hooks {
namespace {

// Never freed: a thread may be in a replacement at any time, and about to read `displaced`.
struct Replacement {
  void* function;
  void* displaced;
};

// All that stands in front of one function.
struct Layers {
  std::vector<Link> links;
  std::vector<Replacement*> replacements;  // innermost first
  void* realWrapper = nullptr;
};

struct Registry {
  std::vector<Layers> layers{attach::functionCount()};
  bool isSettled = false;
  bool followsAddedCalls = false;
  bool isResting = false;
  std::vector<void (*)()> forgetters;
};

Layers& layersOf(size_t index) { return immortal<Registry>().layers[index]; }

// Until then nothing can call it, so hooks on it are only noted.
bool isDescribed(size_t index) { return functionAt(index).name != nullptr; }

// ROCTx's ranges and pauses have to be known when tracing starts again.
bool mayRest(const Function& function) {
  return function.added != nullptr || strncmp(function.name, "roctx", 5) != 0;
}

void updateSlot(size_t index) {
  if (!isDescribed(index)) return;
  void* target = attach::realFunction(index);
  Layers& layers = layersOf(index);
  if (target != nullptr) {
    if (layers.realWrapper != nullptr) target = layers.realWrapper;
    for (Replacement* replacement : layers.replacements) {
      __atomic_store_n(&replacement->displaced, target, __ATOMIC_RELEASE);
      target = replacement->function;
    }
  }
  __atomic_store_n(&routes[index].target, target, __ATOMIC_RELEASE);
  if (routes[index].chain == nullptr) __atomic_store_n(&routes[index].chain, &kNoHooks, __ATOMIC_RELEASE);
  const Registry& registry = immortal<Registry>();
  const Function& function = functionAt(index);
  const bool isFollowed = !layers.links.empty() || (function.added != nullptr && registry.followsAddedCalls);
  if (!registry.isSettled || (isFollowed && !(registry.isResting && mayRest(function))))
    target = function.added != nullptr ? function.added->wrapper : function.wrapper();
  __atomic_store_n(&attach::hipx_slots[index], target, __ATOMIC_RELEASE);
}

void updateAllSlots() {
  for (size_t index = 0; index < attach::functionCount(); index++) updateSlot(index);
}

void updateChain(size_t index) {
  if (!isDescribed(index)) return;
  const std::vector<Link>& links = layersOf(index).links;
  const Chain* fresh = links.empty() ? &kNoHooks : new OwnedChain(links);
  const Chain* stale = __atomic_exchange_n(&routes[index].chain, fresh, __ATOMIC_SEQ_CST);
  if (stale != nullptr && stale != &kNoHooks)
    retire([stale] { delete static_cast<const OwnedChain*>(stale); });
  updateSlot(index);
}

void link(size_t index, const Link& added) {
  std::vector<Link>& links = layersOf(index).links;
  const auto isLater = [&](const Link& other) { return other.stage > added.stage; };
  links.insert(std::find_if(links.begin(), links.end(), isLater), added);
  updateChain(index);
}

void unlink(size_t index, const Link& removed) {
  std::vector<Link>& links = layersOf(index).links;
  const auto isIt = [&](const Link& other) {
    return other.enter == removed.enter && other.exit == removed.exit;
  };
  links.erase(std::find_if(links.begin(), links.end(), isIt));
  updateChain(index);
}

bool haveLayout(const std::vector<size_t>& functions, uint64_t layoutHash) {
  for (const size_t index : functions) {
    if (layoutHash == 0 || functionAt(index).layout_hash == layoutHash) continue;
    if (functionAt(index).added != nullptr) {
      fail("the arguments of %s have changed since the tool was compiled; compile it again",
           functionAt(index).name);
      return false;
    }
    fail(
        "the arguments of %s are laid out otherwise in HIP %d.%d than in the headers that the tool was "
        "compiled with; compile it again",
        kFunctions[index].name, release::kHipMajor, release::kHipMinor);
    return false;
  }
  return !functions.empty();
}

}  // namespace

hipx_handle addHook(const std::vector<size_t>& functions, const Hook& hook) {
  Registration registration{{}, hook.user, hook.destroy, {}};
  registration.isTracking = hook.stage == Stage::Track;
  registration.sites.reserve(2 * functions.size());
  std::vector<std::pair<size_t, Link>> links;
  for (const size_t index : functions) {
    const auto siteFor = [&](Callback callback) {
      if (callback == nullptr) return static_cast<hipx_site*>(nullptr);
      return &registration.sites.emplace_back(hipx_site{callback, hook.user, &functionAt(index)});
    };
    links.emplace_back(index, Link{siteFor(hook.enter), siteFor(hook.exit), hook.stage});
  }
  {
    const RegistryLock lock;
    for (const auto& [index, each] : links) link(index, each);
  }
  registration.unlink = [links = std::move(links)] {
    for (const auto& [index, each] : links) unlink(index, each);
  };
  collectRetired(false);
  return issueHandle(std::move(registration));
}

void setRealWrapper(const char* name, void* function) {
  const RegistryLock lock;
  for (const size_t index : functionsNamed(name)) {
    layersOf(index).realWrapper = function;
    updateSlot(index);
  }
}

bool callFromHook(size_t index, hipx_call* call) {
  if (attach::realFunction(index) == nullptr) return false;
  dispatchUnusual(index, call);
  return true;
}

void settleSlots() {
  const RegistryLock lock;
  immortal<Registry>().isSettled = true;
  updateAllSlots();
}

static void setResting(bool isResting) {
  Registry& registry = immortal<Registry>();
  if (std::exchange(registry.isResting, isResting) == isResting) return;
  for (void (*forget)() : registry.forgetters) forget();
  updateAllSlots();
}

bool rest() {
  const RegistryLock lock;
  setResting(toolsHandlesAfter(0).empty());
  return immortal<Registry>().isResting;
}

void wake() {
  const RegistryLock lock;
  setResting(false);
}

void aroundRest(void (*forget)()) {
  const RegistryLock lock;
  immortal<Registry>().forgetters.push_back(forget);
}

void followAddedCalls() {
  const RegistryLock lock;
  immortal<Registry>().followsAddedCalls = true;
  if (attach::addedLibraries().count > 0) updateAllSlots();
}

void refreshSlots(attach::Library library) {
  const RegistryLock lock;
  const attach::AddedLibrary* added = attach::addedLibrary(library);
  if (added != nullptr) describeFunctions(*added);
  attach::forEachExport(library, [&](size_t index, const attach::Export&) {
    (added != nullptr ? updateChain : updateSlot)(index);
  });
}

}  // namespace hipx::hooks

using namespace hipx::hooks;

hipx_handle hipx_add_hook(const hipx_hook* hook) {
  const hipx::detail::Preserved preserved(currentThread());
  if (!isWhole(hook)) return 0;
  const std::vector<size_t> functions = findAnyFunctions(hook->functions != nullptr ? hook->functions : "");
  if (!haveLayout(functions, hook->layout_hash)) return refuse(hook->origin, hook->user, hook->destroy);
  keepLoaded(reinterpret_cast<void*>(hook->enter != nullptr ? hook->enter : hook->exit));
  return addHook(functions, {hook->enter, hook->exit, hook->user, hook->destroy});
}

hipx_handle hipx_replace(const char* name, uint64_t layoutHash, void* function, void* const** original,
                         const hipx_origin* origin) {
  const hipx::detail::Preserved preserved(currentThread());
  const std::vector<size_t> functions = functionsNamed(name);
  if (!haveLayout(functions, layoutHash)) return refuse(*origin, nullptr, nullptr);
  keepLoaded(function);
  auto* replacement = new Replacement{function, nullptr};
  *original = &replacement->displaced;
  const auto change = [functions](auto edit) {
    const RegistryLock lock;
    for (const size_t index : functions) {
      edit(layersOf(index).replacements);
      updateSlot(index);
    }
  };
  change([&](auto& stack) { stack.push_back(replacement); });
  return issueHandle([change, replacement] {
    change([&](auto& stack) { stack.erase(std::find(stack.begin(), stack.end(), replacement)); });
  });
}
