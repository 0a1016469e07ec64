#include "hooks/chain.h"

#include <algorithm>

#include "hooks/call/last_error.h"

namespace hipx::hooks {
namespace {

constexpr hipx_site kNoHook{doNothing, nullptr, nullptr};

ThreadState& threadOf(hipx_call* call) {
  return *static_cast<ThreadState*>(const_cast<hipx_thread*>(call->thread));
}

void runExitHooksBefore(const Link* end, const Chain& chain, hipx_call* call) {
  for (const Link* link = end; link != chain.links;) {
    if ((--link)->exit != nullptr) runSite(threadOf(call), link->exit, call);
  }
}

int runAllEnterHooks(hipx_call* call, const hipx_site* site) {
  const auto& chain = *static_cast<const Chain*>(site->user);
  for (const Link* link = chain.links; link != chain.links + chain.linkCount; link++) {
    if (link->enter != nullptr && runSite(threadOf(call), link->enter, call) != 0) return 1;
  }
  return 0;
}

int runAllExitHooks(hipx_call* call, const hipx_site* site) {
  const auto& chain = *static_cast<const Chain*>(site->user);
  runExitHooksBefore(chain.links + chain.linkCount, chain, call);
  return 0;
}

const hipx_site* soleOr(const hipx_site* all, const std::vector<Link>& links, hipx_site* Link::* side) {
  const hipx_site* sole = &kNoHook;
  for (const Link& link : links) {
    if (link.*side != nullptr) sole = sole == &kNoHook ? link.*side : all;
  }
  return sole;
}

}  // namespace

Route routes[attach::kMaxFunctions];

const Chain kNoHooks{&kNoHook, &kNoHook, nullptr, 0};

int doNothing(hipx_call*, const hipx_site*) { return 0; }

OwnedChain::OwnedChain(std::vector<Link> ordered)
    : Chain{},
      links_(std::move(ordered)),
      allEnterHooks_{runAllEnterHooks, static_cast<Chain*>(this), nullptr},
      allExitHooks_{runAllExitHooks, static_cast<Chain*>(this), nullptr} {
  enter = soleOr(&allEnterHooks_, links_, &Link::enter);
  exit = soleOr(&allExitHooks_, links_, &Link::exit);
  links = links_.data();
  linkCount = links_.size();
}

void finishSkippedCall(ThreadState& thread, const Chain& chain, hipx_call* call) {
  const auto* skipper = reinterpret_cast<const hipx_site*>(thread.activity);
  const Link* link = std::find_if(chain.links, chain.links + chain.linkCount,
                                  [&](const Link& each) { return each.enter == skipper; });
  call->flags |= HIPX_CALL_SKIPPED;
  publish(thread.activity, kInHipx);
  noteStickyError(thread, call);
  hipx_result_changed(call, skipper);
  runExitHooksBefore(link + 1, chain, call);
}

}  // namespace hipx::hooks
