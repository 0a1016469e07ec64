#include "hooks/listeners.h"

#include <algorithm>

#include "hooks/handles.h"
#include "hooks/reclaim.h"
#include "hooks/registry_lock.h"

namespace hipx::hooks {

template <class Edit>
void Listeners::change(Edit edit) {
  const RegistryLock lock;
  const Entries* stale = entries_.load();
  Entries fresh = stale != nullptr ? *stale : Entries();
  edit(fresh);
  entries_.store(fresh.empty() ? nullptr : new Entries(std::move(fresh)));
  retire([stale] { delete stale; });
}

hipx_handle Listeners::add(const hipx_listener& listener, Context context) {
  keepLoaded(reinterpret_cast<void*>(listener.callback));
  Registration registration{
      {hipx_site{nullptr, listener.user, nullptr}}, listener.user, listener.destroy, {}};
  const hipx_site* site = registration.sites.data();
  const auto uses = registration.unannouncedUses = std::make_shared<std::atomic<uint32_t>>(0);
  change([&](Entries& entries) { entries.push_back({site, listener.callback, std::move(context), uses}); });
  registration.unlink = [this, site] {
    change([&](Entries& entries) {
      entries.erase(
          std::find_if(entries.begin(), entries.end(), [&](const Entry& e) { return e.site == site; }));
    });
  };
  return issueHandle(std::move(registration));
}

void Listeners::deliver(ThreadState& thread, const ActivityScope& scope, const Entry& entry, void* event) {
  const detail::Preserved preserved(thread);
  const uintptr_t before = thread.activity;
  // Within a tool's hook the activity must go on naming that hook, for whoever waits to remove it.
  const bool isInToolHook = scope.isHidden() && before != kInHipx;
  if (!isInToolHook) publish(thread.activity, reinterpret_cast<uintptr_t>(entry.site));
  if (isInToolHook) ++*entry.usesInHooks;
  const bool isRemoved = observe(entry.site->callback) != nullptr;
  if (!isRemoved) entry.callback(event, entry.site->user);
  if (isInToolHook) --*entry.usesInHooks;
  publish(thread.activity, before);
}

}  // namespace hipx::hooks
