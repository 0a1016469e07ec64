// The hooks of one function, as an immutable snapshot that calls read without a lock.
#pragma once

#include <vector>

#include "hooks/function.h"
#include "hooks/thread_state.h"

namespace hipx::hooks {

using Callback = int (*)(hipx_call*, const hipx_site*);

// Enter hooks run stage by stage, and within a stage in the order of registration.
enum class Stage : uint8_t {
  Tool,
  Record,  // sees what the runtime receives
  Track,   // hipx's own bookkeeping, which also sees the calls that hooks make
};

struct Link {
  hipx_site* enter;  // either may be null
  hipx_site* exit;
  Stage stage;
};

// What a wrapper calls: just one site on each side, which runs all the links if there are several.
struct Chain {
  const hipx_site* enter;
  const hipx_site* exit;
  const Link* links;
  size_t linkCount;
};

class OwnedChain : public Chain {
 public:
  explicit OwnedChain(std::vector<Link> ordered);
  OwnedChain(const OwnedChain&) = delete;
  OwnedChain& operator=(const OwnedChain&) = delete;

 private:
  std::vector<Link> links_;
  hipx_site allEnterHooks_;
  hipx_site allExitHooks_;
};

extern const Chain kNoHooks;

// The callback of a site that has been removed.
int doNothing(hipx_call* call, const hipx_site* site);

struct Route {
  const Chain* chain;
  void* target;  // the real function, or what replaces it
};
extern Route routes[attach::kMaxFunctions] __attribute__((visibility("hidden")));

// Saying which site runs comes first: whoever removes it waits for that to change.
__attribute__((always_inline)) inline int runSite(ThreadState& thread, const hipx_site* site,
                                                  hipx_call* call) {
  // Both go straight into the registers of the call. GCC would copy them there, and save one more register.
  __asm__ volatile("lea %2, %0" : "=D"(call), "+S"(site) : "m"(*call));
  publish(thread.activity, reinterpret_cast<uintptr_t>(site));
  return observe(site->callback)(call, site);
}

// After an enter hook has skipped the function: runs the exit hooks up to that one.
void finishSkippedCall(ThreadState& thread, const Chain& chain, hipx_call* call);

}  // namespace hipx::hooks
