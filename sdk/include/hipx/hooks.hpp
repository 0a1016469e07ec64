// Hooks on HIP, HSA and ROCTx functions, and replacements for them.
#pragma once

#include <hipx/generated/api.hpp>

#include "call.hpp"
#include "detail/thunks.hpp"

namespace hipx {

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

/// Calls what a replacement displaced. `remove()` takes the replacement out again.
template <class Result, class... Parameters>
class Original<Result(Parameters...)> : public Handle {
 public:
  constexpr Original() = default;
  Original(hipx_handle handle, void* const* cell) : Handle(handle), cell_(cell) {}

  Result operator()(Parameters... parameters) const {
    return reinterpret_cast<Result (*)(Parameters...)>(__atomic_load_n(cell_, __ATOMIC_ACQUIRE))(
        parameters...);
  }

 private:
  void* const* cell_ = nullptr;
};

/// Puts `replacement` in the place of `Api`, beneath all hooks.
template <class Api>
Original<typename Api::Function> replace(typename Api::Function* replacement, Origin origin = Origin()) {
  void* const* cell = nullptr;
  const hipx_handle handle =
      hipx_replace(Api::name, Api::layoutHash, reinterpret_cast<void*>(replacement), &cell, &origin);
  return {handle, cell};
}

}  // namespace hipx
