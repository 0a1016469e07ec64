#include "hooks/handles.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <set>
#include <unordered_map>
#include <utility>

#include "common/immortal.h"
#include "common/messages.h"
#include "hooks/chain.h"
#include "hooks/reclaim.h"
#include "hooks/registry.h"
#include "hooks/registry_lock.h"

namespace hipx::hooks {
namespace {

struct Handles {
  struct Entry {
    std::function<void()> remove;
    bool isTracking;
  };
  std::unordered_map<hipx_handle, Entry> entries;
  hipx_handle last = 0;
};

void remove(const std::shared_ptr<Registration>& registration) {
  {
    const RegistryLock lock;
    for (hipx_site& site : registration->sites)
      __atomic_store_n(&site.callback, &doNothing, __ATOMIC_SEQ_CST);
    registration->unlink();
  }
  const auto destroyUser = [registration] {
    if (auto* destroy = std::exchange(registration->destroy, nullptr)) destroy(registration->user);
  };
  // From inside a hook, waiting could deadlock with a thread that is removing this one.
  if (!currentThread().hidesCalls()) {
    waitUntilLeft(registration->sites);
    while (registration->unannouncedUses != nullptr && *registration->unannouncedUses != 0) usleep(20);
    destroyUser();
  }
  retire(destroyUser);
  collectRetired(true);
}

}  // namespace

hipx_handle issueHandle(std::function<void()> remove, bool isTracking) {
  const RegistryLock lock;
  wake();
  auto& handles = immortal<Handles>();
  handles.entries.emplace(++handles.last, Handles::Entry{std::move(remove), isTracking});
  return handles.last;
}

hipx_handle issueHandle(Registration registration) {
  const auto shared = std::make_shared<Registration>(std::move(registration));
  return issueHandle([shared] { remove(shared); }, shared->isTracking);
}

std::vector<hipx_handle> toolsHandlesAfter(hipx_handle handle) {
  const RegistryLock lock;
  std::vector<hipx_handle> found;
  for (const auto& [each, entry] : immortal<Handles>().entries) {
    if (each > handle && !entry.isTracking) found.push_back(each);
  }
  std::sort(found.rbegin(), found.rend());
  return found;
}

void warnAt(const hipx_origin& origin, const char* message) {
  if (origin.file == nullptr) return warn("%s", message);
  warn("%s:%d: %s", origin.file, origin.line, message);
}

hipx_handle refuse(const hipx_origin& origin, void* user, void (*destroy)(void*)) {
  warnAt(origin, hipx_error());
  if (destroy != nullptr) destroy(user);
  return 0;
}

static thread_local uint32_t caughtExceptions = 0;

uint32_t caughtExceptionCount() { return caughtExceptions; }

void keepLoaded(const void* code) {
  const auto object = attach::LoadedObject::containing(code);
  const char* path = object.path();
  if (*path == 0 || object.contains(attach::hipx_trampolines)) return;
  {
    // dlopen waits for the loader's lock, which a hook should not have to.
    const RegistryLock lock;
    struct Kept : std::set<const char*> {};
    if (!immortal<Kept>().insert(path).second) return;
  }
  dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

}  // namespace hipx::hooks

void hipx_remove(hipx_handle handle) {
  using namespace hipx::hooks;
  const hipx::detail::Preserved preserved(currentThread());
  std::function<void()> removal;
  {
    const RegistryLock lock;
    auto entry = hipx::immortal<Handles>().entries.extract(handle);
    if (entry) removal = std::move(entry.mapped().remove);
  }
  if (removal) removal();
}

void hipx_report_exception(const hipx_origin* origin, const char* message) {
  hipx::hooks::caughtExceptions++;
  struct Reported : std::set<std::pair<const char*, int>> {};
  {
    const hipx::hooks::RegistryLock lock;
    if (!hipx::immortal<Reported>().emplace(origin->file, origin->line).second) return;
  }
  hipx::warn("%s:%d: the hook threw: %s", origin->file, origin->line, message);
}
