// The dispatcher that every wrapper calls.
#pragma once

#include "hooks/call/abandoned_calls.h"
#include "hooks/call/last_error.h"
#include "hooks/chain.h"

namespace hipx::hooks {

// Runs a function between its hooks. The thread must be kInRuntime already.
template <class Invoke>
__attribute__((always_inline)) inline void runHooked(ThreadState& thread, const Route& route, hipx_call* call,
                                                     Invoke invokeTarget) {
  const Chain& chain = *observe(route.chain);
  call->thread = &thread;
  call->flags = 0;
  if (__builtin_expect(runSite(thread, chain.enter, call) != 0, 0))
    return finishSkippedCall(thread, chain, call);
  publish(thread.activity, kInRuntime);
  noteStickyError(thread, call);
  invokeTarget(observe(route.target), call);
  runSite(thread, chain.exit, call);
}

// Takes what the wrappers leave out: a thread's first call, a call within a call, a call from a hook, and
// every call of an added library.
void dispatchUnusual(size_t index, hipx_call* call);

// Null if this thread is in no call of an added library. It needs followAddedCalls().
const ActivityScope* innermostAddedCall();

// Supplied by the layer above. Loads the tools; called before each thread's first call, with calls hidden.
void ensureStarted();

}  // namespace hipx::hooks
