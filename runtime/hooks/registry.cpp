#include "hooks/registry.h"

#include <algorithm>
#include <array>
#include <string>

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
  std::array<Layers, release::kFunctionCount> layers;
  bool isSettled = false;
};

Layers& layersOf(size_t index) { return immortal<Registry>().layers[index]; }

void updateSlot(size_t index) {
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
  const bool needsWrapper = !layers.links.empty() || !immortal<Registry>().isSettled;
  __atomic_store_n(&attach::hipx_slots[index], needsWrapper ? kFunctions[index].wrapper() : target,
                   __ATOMIC_RELEASE);
}

void updateChain(size_t index) {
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
    if (layoutHash == 0 || kFunctions[index].layout_hash == layoutHash) continue;
    fail(
        "the arguments of %s are laid out otherwise in HIP %d.%d than in the headers that the tool was "
        "compiled "
        "with; compile it again",
        kFunctions[index].name, release::kHipMajor, release::kHipMinor);
    return false;
  }
  return !functions.empty();
}

}  // namespace

hipx_handle addHook(const std::vector<size_t>& functions, const Hook& hook) {
  Registration registration{{}, hook.user, hook.destroy, {}};
  registration.sites.reserve(2 * functions.size());
  std::vector<std::pair<size_t, Link>> links;
  for (const size_t index : functions) {
    const auto siteFor = [&](Callback callback) {
      if (callback == nullptr) return static_cast<hipx_site*>(nullptr);
      return &registration.sites.emplace_back(hipx_site{callback, hook.user, &kFunctions[index]});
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

bool callFromHook(const Function& function, hipx_call* call) {
  if (attach::realFunction(indexOf(function)) == nullptr) return false;
  dispatchUnusual(indexOf(function), call);
  return true;
}

void settleSlots() {
  const RegistryLock lock;
  immortal<Registry>().isSettled = true;
  for (size_t index = 0; index < release::kFunctionCount; index++) updateSlot(index);
}

void refreshSlots(attach::Library library) {
  const RegistryLock lock;
  for (size_t index = 0; index < release::kFunctionCount; index++) {
    if (attach::kExports[index].library == library) updateSlot(index);
  }
}

}  // namespace hipx::hooks

using namespace hipx::hooks;

hipx_handle hipx_add_hook(const hipx_hook* hook) {
  const hipx::detail::Preserved preserved(currentThread());
  if (!isWhole(hook)) return 0;
  const std::vector<size_t> functions = findFunctions(hook->functions != nullptr ? hook->functions : "");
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
