// The numbers by which tools remove what they registered.
#pragma once

#include <hipx/abi/hooks.h>

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

namespace hipx::hooks {

// A tool's callback, at one site or at several.
struct Registration {
  std::vector<hipx_site> sites;
  void* user = nullptr;
  void (*destroy)(void*) = nullptr;
  // Makes the sites unreachable for calls that start later. Runs under the RegistryLock.
  std::function<void()> unlink;
  // Counts the threads that are in the callback although their activity names another site. May be null.
  std::shared_ptr<std::atomic<uint32_t>> unannouncedUses = nullptr;
};

// Takes ownership. The addresses of the sites stay the same.
hipx_handle issueHandle(Registration registration);

// For something that has no sites of its own. `remove` runs once, with no lock held.
hipx_handle issueHandle(std::function<void()> remove);

// Says why on stderr, from hipx_error, and destroys `user`. Returns the handle that means "refused".
hipx_handle refuse(const hipx_origin& origin, void* user, void (*destroy)(void*));

// A tool's library must outlive its callbacks, whatever the program closes.
void keepLoaded(const void* code);

}  // namespace hipx::hooks
