// What is known of each wrapped function, and how hipx's own code calls the real ones.
#pragma once

#include <hipx/abi/hooks.h>

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "attach/attach.h"

namespace hipx::hooks {

using Capture = HipxCapture;

struct Function : hipx_function {
  uint16_t index;
  void* (*wrapper)();  // its address, which a constant expression cannot cast. Null for an added function
  // Calls `target` with the call's arguments, and stores its result there.
  void (*invoke)(void* target, hipx_call* call);
  bool underLocks;     // HIP must not be called from here
  bool setsLastError;  // its result is HIP's last error afterwards
  bool returnsStatus;  // its library's status type, in which 0 is success
  const Capture* captures;
  size_t captureCount;
  const HipxAddedFunction* added;  // null for a function of the build
  attach::Library addedLibrary;
};

#pragma GCC visibility push(hidden)
// In the order of attach::kExports.
extern const Function kFunctions[release::kFunctionCount];
// Those of the added libraries follow. Each is all zeros until its library has been described.
extern Function addedFunctions[attach::kMaxFunctions - release::kFunctionCount];
#pragma GCC visibility pop

inline const Function& functionAt(size_t index) {
  return index < release::kFunctionCount ? kFunctions[index]
                                         : addedFunctions[index - release::kFunctionCount];
}

// Fills in the functions of a library whose code is loaded, unless that has been done.
void describeFunctions(const attach::AddedLibrary& library);

inline const Function& functionOf(const hipx_site& site) {
  return *static_cast<const Function*>(site.function);
}
inline size_t indexOf(const Function& function) { return function.index; }
inline char* argumentsOf(hipx_call* call) { return reinterpret_cast<char*>(call + 1); }

// The first function with this name, which must exist.
size_t indexOf(std::string_view name);

// One name can stand for several symbols: a C and a C++ one, or those of two libraries. Empty, with the
// reason in hipx_error, if there is none.
std::vector<size_t> functionsNamed(std::string_view name);

// The functions whose name or hook name matches one of the names or globs, which have commas between them.
// Empty, with the reason in hipx_error, if one of those matches nothing.
std::vector<size_t> findFunctions(std::string_view patterns);

// As findFunctions, but among those of added libraries too. For what a user has written.
std::vector<size_t> findAnyFunctions(std::string_view patterns);

// For a message: how to get the function or @group, if it is of a library of ROCm's that has not been added.
std::string adviceOn(std::string_view name);

// The runtime's own `Api`, or null if it is not loaded or lacks the function. No hook sees this call, but
// hooks do see the HSA calls that HIP makes for it, unless a HiddenCalls is in scope.
template <class Api>
typename Api::Function* real() {
  static const size_t index = indexOf(Api::name);
  return reinterpret_cast<typename Api::Function*>(attach::realFunction(index));
}

// A call's header and its arguments, as the ABI lays them out.
template <class Api>
struct Frame {
  hipx_call call;
  typename Api::Args args;
};

template <class Api>
typename Api::Args& argumentsOf(hipx_call* call) {
  return *reinterpret_cast<typename Api::Args*>(call + 1);
}

template <class Result>
Result resultOf(const hipx_call& call) {
  if constexpr (!std::is_void_v<Result>) {
    Result result;
    std::memcpy(&result, call.result, sizeof result);
    return result;
  }
}

template <class Api>
__attribute__((always_inline)) inline void invokeInline(void* target, hipx_call* call) {
  auto* function = reinterpret_cast<typename Api::Function*>(target);
  if constexpr (std::is_void_v<typename Api::Result>) {
    Api::invoke(function, argumentsOf<Api>(call));
  } else {
    const typename Api::Result result = Api::invoke(function, argumentsOf<Api>(call));
    static_assert(sizeof result <= sizeof call->result);
    std::memcpy(call->result, &result, sizeof result);
  }
}

template <class Api>
void invoke(void* target, hipx_call* call) {
  invokeInline<Api>(target, call);
}

// sizeof, but 0 for no result and for no arguments.
template <class T>
constexpr uint32_t kSizeOf = std::is_empty_v<T> ? 0 : sizeof(T);
template <>
inline constexpr uint32_t kSizeOf<void> = 0;

}  // namespace hipx::hooks
