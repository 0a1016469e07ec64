// The numbers by which tools remove what they registered.
#pragma once

#include <hipx/abi/hooks.h>

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "common/messages.h"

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
  bool isTracking = false;  // it is hipx's own bookkeeping, and no tool's
};

// Takes ownership. The addresses of the sites stay the same.
hipx_handle issueHandle(Registration registration);

// For something that has no sites of its own. `remove` runs once, with no lock held.
hipx_handle issueHandle(std::function<void()> remove, bool isTracking = false);

// Those that have not been removed, the latest first.
std::vector<hipx_handle> toolsHandlesAfter(hipx_handle handle);

// Says why on stderr, from hipx_error, and destroys `user`. Returns the handle that means "refused".
hipx_handle refuse(const hipx_origin& origin, void* user, void (*destroy)(void*));

// One line on stderr, after the place in the tool's source if that is known.
void warnAt(const hipx_origin& origin, const char* message);

// Whether a hipx_hook, hipx_listener or hipx_tracer has all the fields of the first release, which end with
// `origin`. If not it says so, and none of them can be trusted, not even `destroy`.
template <class Request>
bool isWhole(const Request* request) {
  constexpr size_t kLeast = offsetof(Request, origin) + sizeof(hipx_origin);
  if (request != nullptr && request->size >= kLeast) return true;
  fail("a hook is refused: its struct must start with its size, which is at least %zu", kLeast);
  warn("%s", hipx_error());
  return false;
}

// How many of tools' exceptions this thread has caught.
uint32_t caughtExceptionCount();

// A tool's library must outlive its callbacks, whatever the program closes.
void keepLoaded(const void* code);

}  // namespace hipx::hooks
