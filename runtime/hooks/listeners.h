// The listeners to one kind of event, called by the rules of a hook and without a lock.
#pragma once

#include <hipx/abi/hooks.h>

#include <atomic>
#include <memory>
#include <vector>

#include "hooks/thread_state.h"

namespace hipx::hooks {

// Constant-initialised, so it can be a global.
class Listeners {
 public:
  // What a listener may keep for itself, such as a filter.
  using Context = std::shared_ptr<void>;

  hipx_handle add(const hipx_listener& listener, Context context = nullptr);

  bool empty() const { return entries_.load(std::memory_order_relaxed) == nullptr; }

  // Calls each listener in the order of registration, with its calls hidden. `event` starts with its size.
  void notify(void* event) const {
    forEach([&](void*, auto deliver) { deliver(event); });
  }

  // Calls `visit(context, deliver)` for each listener. `deliver(event)` calls that listener.
  template <class Visit>
  void forEach(Visit visit) const {
    ThreadState& thread = currentThread();
    const ActivityScope scope(thread);
    const Entries* entries = entries_.load(std::memory_order_acquire);
    if (entries == nullptr) return;
    for (const Entry& entry : *entries) {
      visit(entry.context.get(), [&](void* event) { deliver(thread, scope, entry, event); });
    }
  }

 private:
  struct Entry {
    const hipx_site* site;  // its callback tells only whether the listener is still there
    void (*callback)(void* event, void* user);
    Context context;
    std::shared_ptr<std::atomic<uint32_t>> usesInHooks;  // which no thread's activity shows
  };
  using Entries = std::vector<Entry>;

  static void deliver(ThreadState& thread, const ActivityScope& scope, const Entry& entry, void* event);

  template <class Edit>
  void change(Edit edit);

  std::atomic<const Entries*> entries_{nullptr};
};

}  // namespace hipx::hooks
