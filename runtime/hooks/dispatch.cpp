#include "hooks/dispatch.h"

namespace hipx::hooks {
namespace {

// Only hipx's own tracking runs. The thread's activity still names the hook that made the call.
void runHidden(ThreadState& thread, const Function& function, hipx_call* call) {
  const Route& route = routes[indexOf(function)];
  const Chain& chain = *observe(route.chain);
  const Link* end = chain.links + chain.linkCount;
  const auto track = [&](const Link& link, const hipx_site* site) {
    if (link.stage == Stage::Track && site != nullptr) observe(site->callback)(call, site);
  };
  call->thread = &thread;
  call->flags = 0;
  for (const Link* link = chain.links; link != end; link++) track(*link, link->enter);
  function.invoke(observe(route.target), call);
  for (const Link* link = end; link != chain.links; link--) track(link[-1], link[-1].exit);
}

// Where HIP may be called, a thread is prepared only once hooks can preserve its last error.
bool prepareForHip(ThreadState& thread) {
  const bool isKnown = locateLastError(thread);
  if (isKnown) threadPointers.prepared[false] = &thread;
  return isKnown;
}

// HIP had not started before this call, so it had no last error, and one that a hook leaves must go.
void runBeforeHipStarts(ThreadState& thread, const Function& function, hipx_call* call) {
  runHooked(thread, routes[indexOf(function)], call, [&](void* target, hipx_call* current) {
    if (prepareForHip(thread)) clearLastError(thread);
    function.invoke(target, current);
    prepareForHip(thread);
  });
}

}  // namespace

void dispatchUnusual(size_t index, hipx_call* call) {
  const Function& function = functionAt(index);
  ThreadState& thread = currentThread();
  if (threadPointers.prepared[true] != &thread && !thread.hidesCalls()) {
    const HiddenCalls hidden;
    ensureStarted();
    threadPointers.prepared[true] = &thread;
  }

  const ActivityScope scope(thread, &function, call);
  if (scope.isHidden()) return runHidden(thread, function, call);
  UnwindingWatch<false> watch;
  if (function.underLocks || prepareForHip(thread)) {
    runHooked(thread, routes[index], call, function.invoke);
  } else {
    runBeforeHipStarts(thread, function, call);
  }
  watch.hasReturned = true;
}

const ActivityScope* innermostAddedCall() {
  const ActivityScope* scope = currentThread().innermostScope;
  while (scope != nullptr && (scope->function == nullptr || scope->function->added == nullptr))
    scope = scope->outerScope;
  return scope;
}

}  // namespace hipx::hooks
