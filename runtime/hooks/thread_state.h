// What the dispatcher keeps for each thread. Only that thread writes it.
#pragma once

#include <hipx/abi/hooks.h>

#include <hipx/detail/guarded.hpp>

#include "hooks/call/call_storage.h"
#include "hooks/shared_word.h"

namespace hipx::hooks {

// ThreadState::activity is one of these, or the address of the site whose callback is running.
constexpr uintptr_t kIdle = 0;
constexpr uintptr_t kInRuntime = 1;  // between a call's hooks, where further calls are seen
constexpr uintptr_t kInHipx = 2;     // hipx's own work

class ActivityScope;
struct Function;

// Never freed, as other threads look at it; a new thread takes over that of one that has ended.
struct alignas(64) ThreadState : hipx_thread {
  uintptr_t activity = kIdle;
  uint64_t completedCalls = 0;       // outermost ones
  int* stickyError = &unknownError;  // HIP's last error, on releases where success does not clear it

  int unknownError = 0;  // used as HIP's last errors until they have been found
  uint32_t depth = 0;    // of the innermost call; 0 for the outermost
  const ActivityScope* innermostScope = nullptr;
  CallStorage storage;
  ThreadState* next = nullptr;
  bool inUse = true;
  bool knowsLastError = false;

  bool hidesCalls() const { return activity > kInRuntime; }

  void forgetLastError() {
    preserved[1] = preserved[2] = stickyError = &unknownError;
    knowsLastError = false;
  }

  void becomeIdle() {
    publish(activity, kIdle);
    publishIncrement(completedCalls);
  }
};

struct ThreadPointers {
  // By Function::underLocks. Until the thread is prepared for such functions, each leads to a state that is
  // never idle, so a wrapper needs only one test.
  ThreadState* prepared[2];
  ThreadState* own;
};
extern __thread ThreadPointers threadPointers
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

ThreadState& claimThreadState();

inline ThreadState& currentThread() {
  return threadPointers.own != nullptr ? *threadPointers.own : claimThreadState();
}

// The head of the list of all states, in use or not.
ThreadState* firstThreadState();

// Has this thread's next call go through ensureStarted again.
void unprepareThread();

// In the child of a fork, where only the calling thread lives on.
void forgetOtherThreads();

// Keeps alive the hooks that the thread looks at, and puts its activity back afterwards.
class ActivityScope {
 public:
  explicit ActivityScope(ThreadState& thread, const Function* called = nullptr, hipx_call* itsCall = nullptr)
      : function(called),
        call(itsCall),
        outerScope(thread.innermostScope),
        thread_(thread),
        outer_(thread.activity) {
    thread_.innermostScope = this;
    if (outer_ == kIdle) {
      publish(thread_.activity, kInRuntime);
    } else {
      thread_.depth++;
    }
  }
  ~ActivityScope() { leave(); }
  ActivityScope(const ActivityScope&) = delete;
  ActivityScope& operator=(const ActivityScope&) = delete;

  // Stands in for the destructor when a longjmp passes the scope by.
  void leave() const {
    thread_.innermostScope = outerScope;
    if (outer_ == kIdle) {
      thread_.becomeIdle();
    } else {
      thread_.depth--;
      publish(thread_.activity, outer_);
    }
  }

  // Whether the thread was in a hook, or in hipx, when the scope began.
  bool isHidden() const { return outer_ > kInRuntime; }

  const Function* const function;  // both are null for hipx's own work
  hipx_call* const call;
  const ActivityScope* const outerScope;

 private:
  ThreadState& thread_;
  const uintptr_t outer_;
};

// While one lives, the thread's calls are hidden from tools. errno and HIP's last error are put back
// afterwards.
class HiddenCalls {
 public:
  HiddenCalls() : HiddenCalls(currentThread()) {}

 private:
  explicit HiddenCalls(ThreadState& thread) : scope_(thread), preserved_(thread) {
    if (!scope_.isHidden()) publish(thread.activity, kInHipx);
  }

  ActivityScope scope_;
  detail::Preserved preserved_;
};

}  // namespace hipx::hooks
