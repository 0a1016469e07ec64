// The template from which each function's wrapper is made.
#pragma once

#include <hipx/generated/api.hpp>

#include "hooks/dispatch.h"

namespace hipx::hooks {

template <class Api, size_t Index, bool UnderLocks, class Signature = typename Api::Function>
struct Wrapper;

template <class Api, size_t Index, bool UnderLocks, class Result, class... Parameters>
struct Wrapper<Api, Index, UnderLocks, Result(Parameters...)> {
  static Result call(Parameters... parameters) {
    Frame<Api> frame;
    frame.args = {parameters...};
    ThreadState& thread = *threadPointers.prepared[UnderLocks];
    if (__builtin_expect(thread.activity == kIdle, 1)) {
      publish(thread.activity, kInRuntime);
      UnwindingWatch<true> watch;
      runHooked(thread, routes[Index], &frame.call, invokeInline<Api>);
      watch.hasReturned = true;
      thread.becomeIdle();
    } else {
      dispatchUnusual(Index, &frame.call);
    }
    return resultOf<Result>(frame.call);
  }
};

// Constant, since calls can arrive before any constructor has run.
template <class Api, size_t Index, bool UnderLocks>
constexpr Function describe(bool setsLastError, bool returnsStatus, const Capture* captures = nullptr,
                            size_t captureCount = 0) {
  using Result = typename Api::Result;
  return {{Api::name, Api::hookName, Api::layoutHash, kSizeOf<typename Api::Args>, kSizeOf<Result>},
          Index,
          [] { return reinterpret_cast<void*>(&Wrapper<Api, Index, UnderLocks>::call); },
          invoke<Api>,
          UnderLocks,
          setsLastError,
          returnsStatus,
          captures,
          captureCount,
          nullptr,
          {}};
}

}  // namespace hipx::hooks
