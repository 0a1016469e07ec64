// What hipx does around a fork.
//
// Before glibc 2.36 pthread_atfork waits for a fork that is under way, which may be waiting for a lock of the
// caller's. And the order of its handlers would depend on which feature was used first. So hipx calls it just
// once, before any of these locks has been taken.
#pragma once

namespace hipx {

enum class ForkStage {
  // A fork takes these in this order, and so must any thread that holds two. The lock of
  // attach/fork_safe_walk.cpp comes after them all.
  Host,
  Subscriptions,
  Registry,
  GuardedValues,
  // These only start afresh in the child.
  Queues,
  Attachment,
  Recorder,
};

// A stage has one set of handlers, of which any may be null. `inChild` also runs if they were set too late
// for `before`, so it must make a lock anew rather than release it.
void onFork(ForkStage stage, void (*before)(), void (*inParent)(), void (*inChild)());

inline void inForkedChild(ForkStage stage, void (*reset)()) { onFork(stage, nullptr, nullptr, reset); }

}  // namespace hipx
