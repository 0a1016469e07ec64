// What a hook knows of the call that it is in.
#pragma once

#include <cstring>
#include <type_traits>

#include "abi/hooks.h"

namespace hipx {
inline namespace v1 {

/// A call of any function: what a hook that was registered by a glob receives.
class AnyCall {
 public:
  AnyCall(hipx_call& call, const hipx_function& function)
      : name(function.hook_name),
        symbol(function.name),
        id(hipx_call_id(&call)),
        pid(call.thread->pid),
        thread(call.thread->tid),
        skipped((call.flags & HIPX_CALL_SKIPPED) != 0),
        call_(call),
        function_(function) {}
  AnyCall(const AnyCall&) = delete;
  AnyCall& operator=(const AnyCall&) = delete;

  const char* const name;    ///< as in the user's source: hipMemcpy
  const char* const symbol;  ///< as the program is linked: hipMemcpy_spt
  const uint64_t id;         ///< unique in the process, and the same on entry and exit
  const int pid;
  const int thread;
  const bool skipped;  ///< in an exit hook: an enter hook skipped the function

  /// A `T` that starts zeroed and is shared by all hooks of this call. Give each purpose its own type.
  template <class T>
  T& state() const {
    static_assert(std::is_trivially_copyable_v<T>, "state is neither constructed nor destroyed");
    static_assert(alignof(T) <= alignof(max_align_t));
    static char key;
    return *static_cast<T*>(hipx_call_state(&call_, &key, sizeof(T)));
  }

  /// The arguments if this is a call of `Api`, else null.
  template <class Api>
  const typename Api::Args* argsOf() const {
    const bool same = function_.layout_hash == Api::layoutHash && std::strcmp(name, Api::hookName) == 0;
    return same ? reinterpret_cast<const typename Api::Args*>(&call_ + 1) : nullptr;
  }

 private:
  hipx_call& call_;
  const hipx_function& function_;
};

namespace detail {

/// Stands in for the result of a function that has none.
struct NoResult {};

template <class Api>
using ResultOf = std::conditional_t<std::is_void_v<typename Api::Result>, NoResult, typename Api::Result>;

template <class Api>
struct EnterThunk;

}  // namespace detail

template <class Api>
class EnterCall : public AnyCall {
 public:
  using AnyCall::AnyCall;

  /// The function is not called, and the program gets `result`. Later enter hooks do not run.
  void skip(detail::ResultOf<Api> result = {}) {
    result_ = result;
    skipping_ = true;
  }

 private:
  friend struct detail::EnterThunk<Api>;
  detail::ResultOf<Api> result_{};
  bool skipping_ = false;
};

template <class Api>
class ExitCall : public AnyCall {
 public:
  ExitCall(hipx_call& call, const hipx_function& function) : AnyCall(call, function) {
    if constexpr (!std::is_void_v<typename Api::Result>) std::memcpy(&result, call.result, sizeof result);
  }

  /// What the program gets. A hook may change it.
  detail::ResultOf<Api> result{};
};

}  // namespace v1
}  // namespace hipx
