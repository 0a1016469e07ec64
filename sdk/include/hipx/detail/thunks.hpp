// The C callbacks that run a C++ hook by the rules.
#pragma once

#include <cstring>

#include "../call.hpp"
#include "guarded.hpp"

namespace hipx {
inline namespace v1 {
namespace detail {

/// Runs a hook on the call's own arguments, and undoes its changes if it throws.
template <class Api, class Callback, class Call>
__attribute__((always_inline)) inline bool runHook(hipx_call* raw, const hipx_site* site, Call& call) {
  using Args = typename Api::Args;
  auto& closure = *static_cast<Closure<Callback>*>(site->user);
  auto& args = *reinterpret_cast<Args*>(raw + 1);
  const Args before = args;
  const Preserved preserved(*raw->thread);
  const bool completed = completes(closure.origin, [&] {
    if constexpr (std::is_invocable_v<Callback&, Args&, Call&>) {
      closure.callback(args, call);
    } else {
      closure.callback(args);
    }
  });
  if (!completed) args = before;
  return completed;
}

template <class Api>
struct EnterThunk {
  template <class Callback>
  static int run(hipx_call* raw, const hipx_site* site) {
    EnterCall<Api> call(*raw, *site->function);
    if (!runHook<Api, Callback>(raw, site, call) || !call.skipping_) return 0;
    std::memcpy(raw->result, &call.result_, sizeof call.result_);
    return 1;
  }
};

template <class Api>
struct ExitThunk {
  template <class Callback>
  static int run(hipx_call* raw, const hipx_site* site) {
    ExitCall<Api> call(*raw, *site->function);
    const auto before = call.result;
    if (runHook<Api, Callback>(raw, site, call) && differ(before, call.result)) {
      std::memcpy(raw->result, &call.result, sizeof call.result);
      hipx_result_changed(raw, site);
    }
    return 0;
  }

 private:
  template <class T>
  static bool differ(const T& a, const T& b) {
    if constexpr (std::is_scalar_v<T>) return a != b;
    return !std::is_empty_v<T> && std::memcmp(&a, &b, sizeof a) != 0;
  }
};

template <class Callback>
int runUntypedHook(hipx_call* raw, const hipx_site* site) {
  auto& closure = *static_cast<Closure<Callback>*>(site->user);
  const Preserved preserved(*raw->thread);
  AnyCall call(*raw, *site->function);
  completes(closure.origin, [&] { closure.callback(call); });
  return 0;
}

using Thunk = int (*)(hipx_call*, const hipx_site*);

template <class Callback>
Handle addHook(const char* functions, uint64_t layoutHash, Thunk enter, Thunk exit, Callback callback,
               Origin origin) {
  using Stored = Closure<Callback>;
  const hipx_hook hook{sizeof hook,     functions, layoutHash,
                       enter,           exit,      new Stored{std::move(callback), origin},
                       Stored::destroy, origin};
  return Handle(hipx_add_hook(&hook));
}

}  // namespace detail
}  // namespace v1
}  // namespace hipx
