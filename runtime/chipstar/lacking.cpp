// Gives every function of hipx's C ABI a weak definition that fails. The linker takes it only where no other
// file of this build has one, which is so for all that rests on HSA.
#include <hipx/abi.h>
#include <hipx/detail/host_only.h>

#include <type_traits>

#include "common/gaps.h"
#include "common/messages.h"
#include "hooks/handles.h"

namespace hipx::chipstar {
namespace {

void explain(const char* function) {
  fail("%s needs AMD's HSA runtime, and this hipx is built for chipStar", function);
}

template <class Result, class... Arguments>
Result refuse(const char* function, Arguments...) {
  explain(function);
  if constexpr (std::is_void_v<Result>) {
    warn("%s", hipx_error());
  } else if constexpr (std::is_signed_v<Result>) {
    return -1;
  } else {
    return {};
  }
}

// A listener that is never called would look like one that had nothing to see.
template <class Result>
Result refuse(const char* function, const hipx_listener* listener) {
  if (!hooks::isWhole(listener)) return 0;
  explain(function);
  countGap(HIPX_GAP_HOOKS, 1, hipx_error());
  return hooks::refuse(listener->origin, listener->user, listener->destroy);
}

}  // namespace
}  // namespace hipx::chipstar

// NOLINTBEGIN(bugprone-macro-parentheses): a type and a list of parameters
#define HIPX_ABI_FUNCTION(Result, name, parameters, ...) \
  __attribute__((weak)) Result name parameters { return hipx::chipstar::refuse<Result>(__VA_ARGS__); }
// NOLINTEND(bugprone-macro-parentheses)

#include "generated/abi_functions.h"
