#include "hooks/call/abandoned_calls.h"

#include <unwind.h>

#include <csetjmp>

#include "attach/attach.h"
#include "attach/libc.h"
#include "common/gaps.h"
#include "hooks/thread_state.h"

namespace hipx::hooks {
namespace {

attach::LoadedObject ownLibrary;

constexpr int kFramePointer = 1;
constexpr int kStackPointer = 6;
uintptr_t secret = 0;

// glibc stores such a register combined with a secret of the process's, and rotated.
uintptr_t registerIn(const __jmp_buf_tag* target, int position) {
  const auto stored = static_cast<uintptr_t>(target->__jmpbuf[position]);
  return (stored >> 17 | stored << 47) ^ secret;
}

// Versions of glibc keep the secret in different places, so it is worked out from a register whose value is
// known.
__attribute__((noinline)) void learnSecret() {
  jmp_buf probe;
  _setjmp(probe);
  secret ^= registerIn(probe, kFramePointer) ^ reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
}

struct StackWalk {
  uintptr_t target;
  uintptr_t previous = UINTPTR_MAX;
  bool hasPassedTarget = false;  // never, if the jump goes to another stack, as a coroutine's does
  bool staysInHipx = false;
};

_Unwind_Reason_Code visitFrame(_Unwind_Context* frame, void* data) {
  auto& walk = *static_cast<StackWalk*>(data);
  int wasInterrupted = 0;  // by a signal, whose handler may have had a stack of its own
  const auto* code = reinterpret_cast<const void*>(_Unwind_GetIPInfo(frame, &wasInterrupted));
  const uintptr_t stackPointer = _Unwind_GetCFA(frame);
  walk.hasPassedTarget |= wasInterrupted == 0 && walk.previous <= walk.target && walk.target < stackPointer;
  walk.previous = stackPointer;
  walk.staysInHipx = walk.hasPassedTarget && ownLibrary.contains(code);
  return walk.staysInHipx ? _URC_END_OF_STACK : _URC_NO_REASON;
}

// A call on the quick path leaves no note of where its frame is, since that would cost every call. So the
// stack is walked, to see whether any of hipx's frames outlasts the jump.
void leaveCallsBelow(uintptr_t target, ThreadState& thread) {
  const detail::Preserved preserved(thread);
  StackWalk walk{target};
  _Unwind_Backtrace(visitFrame, &walk);
  if (!walk.hasPassedTarget) return;
  while (thread.innermostScope != nullptr && reinterpret_cast<uintptr_t>(thread.innermostScope) < target) {
    thread.innermostScope->leave();
    abandonCall(false);
  }
  if (thread.activity != kIdle && !walk.staysInHipx) abandonCall(true);
}

using Jump = void(__jmp_buf_tag*, int);

template <int Variant>
Jump* realJump = nullptr;

template <int Variant>
void jump(__jmp_buf_tag* target, int value) {
  ThreadState* thread = threadPointers.own;
  if (thread != nullptr && thread->activity != kIdle)
    leaveCallsBelow(registerIn(target, kStackPointer), *thread);
  realJump<Variant>(target, value);
}

template <int Variant>
attach::Diversion jumpNamed(const char* name) {
  return attach::diversion(name, jump<Variant>, realJump<Variant>);
}

}  // namespace

void watchLongJumps() {
  ownLibrary = attach::ownObject();
  learnSecret();
  attach::divertLibc({jumpNamed<0>("longjmp"), jumpNamed<1>("_longjmp"), jumpNamed<2>("siglongjmp"),
                      jumpNamed<3>("__longjmp_chk")});
}

void abandonCall(bool isOnQuickPath) {
  if (isOnQuickPath) threadPointers.own->becomeIdle();
  reportGap(HIPX_GAP_CALLS,
            "a call never returned, as it was left by longjmp, an exception or the end of its thread");
}

}  // namespace hipx::hooks
