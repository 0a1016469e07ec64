// Hooks on HIP, HSA and ROCTx functions, and replacements for them.
#pragma once

#include <hipx/generated/api.hpp>

#include "call.hpp"
#include "detail/thunks.hpp"

namespace hipx {
inline namespace v1 {

/// Calls `callback(args)` or `callback(args, call)` before each call of `Api`. It may change `args`.
/// HIP holds its locks while it calls HSA, so a hook on an HSA function or on __hipRegister* must not call
/// HIP.
template <class Api, class Callback>
Handle onEnter(Callback callback, Origin origin = Origin()) {
  return detail::addHook(Api::registeredName, Api::layoutHash,
                         detail::EnterThunk<Api>::template run<Callback>, nullptr, std::move(callback),
                         origin);
}

/// Calls `callback(args)` or `callback(args, call)` after each call of `Api`. It may change `call.result`.
template <class Api, class Callback>
Handle onExit(Callback callback, Origin origin = Origin()) {
  return detail::addHook(Api::registeredName, Api::layoutHash, nullptr,
                         detail::ExitThunk<Api>::template run<Callback>, std::move(callback), origin);
}

/// Calls `callback(AnyCall&)` before each call that `functions` matches: names or globs, with commas between.
template <class Callback>
Handle onEnter(const char* functions, Callback callback, Origin origin = Origin()) {
  return detail::addHook(functions, 0, detail::runUntypedHook<Callback>, nullptr, std::move(callback),
                         origin);
}

/// Calls `callback(AnyCall&)` after each call that `functions` matches.
template <class Callback>
Handle onExit(const char* functions, Callback callback, Origin origin = Origin()) {
  return detail::addHook(functions, 0, nullptr, detail::runUntypedHook<Callback>, std::move(callback),
                         origin);
}

template <class Function>
class Original;

/// Puts `replacement` in the place of `Api`, beneath all hooks. `original` is ready before any thread can
/// reach the replacement.
template <class Api>
Handle replace(typename Api::Function* replacement, Original<typename Api::Function>& original,
               Origin origin = Origin()) {
  return static_cast<Handle&>(original) = Handle(hipx_replace(
             Api::name, Api::layoutHash, reinterpret_cast<void*>(replacement), &original.cell_, &origin));
}

/// Calls what a replacement displaced. `remove()` takes the replacement out again.
template <class Result, class... Parameters>
class Original<Result(Parameters...)> : public Handle {
 public:
  constexpr Original() = default;

  Result operator()(Parameters... parameters) const {
    return reinterpret_cast<Result (*)(Parameters...)>(__atomic_load_n(cell_, __ATOMIC_ACQUIRE))(
        parameters...);
  }

 private:
  template <class Api>
  friend Handle replace(typename Api::Function*, Original<typename Api::Function>&, Origin);

  void* const* cell_ = nullptr;
};

/// The same for a replacement that does not call the result: it is live before that is returned.
template <class Api>
Original<typename Api::Function> replace(typename Api::Function* replacement, Origin origin = Origin()) {
  Original<typename Api::Function> original;
  replace<Api>(replacement, original, origin);
  return original;
}

}  // namespace v1
}  // namespace hipx
