// libhipx_sdk's own functions, as a table that the host can call by position.
#pragma once

#include "hooks/function.h"

namespace hipx::bridge {

struct Native {
  const char* name;
  uint64_t layoutHash;
  void (*invoke)(hipx_call* call);
};

extern const Native kNatives[];
extern const size_t kNativeCount;

template <class Api, typename Api::Function* Target>
constexpr Native describeNative() {
  return {Api::name, Api::layoutHash,
          [](hipx_call* call) { hooks::invokeInline<Api>(reinterpret_cast<void*>(Target), call); }};
}

}  // namespace hipx::bridge
