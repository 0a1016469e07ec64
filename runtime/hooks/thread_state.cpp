#include "hooks/thread_state.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace hipx::hooks {
namespace {

// Only its activity is ever read. It has no constructor, so it is ready before any has run.
struct NeverIdle : hipx_thread {
  uintptr_t activity;
};
alignas(ThreadState) NeverIdle neverIdle{{}, kInHipx};
#define HIPX_UNPREPARED reinterpret_cast<ThreadState*>(&neverIdle)

ThreadState* allStates = nullptr;

void identify(ThreadState& state) {
  state.pid = getpid();
  state.tid = static_cast<int32_t>(syscall(SYS_gettid));
}

void release(ThreadState& state) {
  state.becomeIdle();
  state.depth = 0;
  state.innermostScope = nullptr;
  __atomic_store_n(&state.inUse, false, __ATOMIC_RELEASE);
}

// A later destructor of the same thread may call HIP again; it then claims a state anew.
void onThreadExit(void* state) {
  threadPointers = {{HIPX_UNPREPARED, HIPX_UNPREPARED}, nullptr};
  release(*static_cast<ThreadState*>(state));
}

ThreadState& takeUnusedOrNew() {
  for (ThreadState* state = firstThreadState(); state != nullptr; state = state->next) {
    const bool seemsFree = !__atomic_load_n(&state->inUse, __ATOMIC_RELAXED);
    if (seemsFree && !__atomic_exchange_n(&state->inUse, true, __ATOMIC_ACQUIRE)) return *state;
  }
  auto* state = new ThreadState();
  state->next = firstThreadState();
  while (!__atomic_compare_exchange_n(&allStates, &state->next, state, true, __ATOMIC_SEQ_CST,
                                      __ATOMIC_ACQUIRE)) {
  }
  return *state;
}

}  // namespace

__thread ThreadPointers threadPointers = {{HIPX_UNPREPARED, HIPX_UNPREPARED}, nullptr};

ThreadState* firstThreadState() { return __atomic_load_n(&allStates, __ATOMIC_ACQUIRE); }

ThreadState& claimThreadState() {
  const int savedErrno = errno;
  static const pthread_key_t exitKey = [] {
    pthread_key_t key = 0;
    pthread_key_create(&key, onThreadExit);
    return key;
  }();
  ThreadState& state = takeUnusedOrNew();
  identify(state);
  state.preserved[0] = &errno;
  state.forgetLastError();
  pthread_setspecific(exitKey, &state);
  threadPointers.own = &state;
  errno = savedErrno;
  return state;
}

void unprepareThread() { threadPointers.prepared[false] = threadPointers.prepared[true] = HIPX_UNPREPARED; }

void forgetOtherThreads() {
  for (ThreadState* state = firstThreadState(); state != nullptr; state = state->next) {
    if (state == threadPointers.own) {
      identify(*state);
    } else {
      state->storage.abandon();
      release(*state);
    }
  }
}

}  // namespace hipx::hooks
