// Adds hooks and replacements, and keeps each function's slot pointing at the least that it needs.
#pragma once

#include <vector>

#include "common/exception_barrier.h"
#include "hooks/chain.h"

namespace hipx::hooks {

// The callbacks follow the ABI's rules: they do not throw, and they preserve errno and HIP's last error.
struct Hook {
  Callback enter = nullptr;
  Callback exit = nullptr;
  void* user = nullptr;
  void (*destroy)(void*) = nullptr;
  Stage stage = Stage::Tool;
};

hipx_handle addHook(const std::vector<size_t>& functions, const Hook& hook);

// `Own`, which is a callback of hipx's, with a barrier for its exceptions.
template <Callback Own>
int guarded(hipx_call* call, const hipx_site* site) {
  int isSkipped = 0;
  survives([&] { isSkipped = Own(call, site); });
  return isSkipped;
}

// Adds a Stage::Track hook for good. Either callback may be nullptr.
template <auto Enter, auto Exit>
void track(const std::vector<size_t>& functions, void* user = nullptr) {
  Hook hook{nullptr, nullptr, user, nullptr, Stage::Track};
  if constexpr (!std::is_null_pointer_v<decltype(Enter)>) hook.enter = guarded<Enter>;
  if constexpr (!std::is_null_pointer_v<decltype(Exit)>) hook.exit = guarded<Exit>;
  addHook(functions, hook);
}

void setRealWrapper(const char* name, void* function);

// Puts hipx's own `function` directly above the real `Api` for good, beneath all hooks and replacements. It
// sees hidden calls too, and calls real<Api>() itself. A function has at most one.
template <class Api>
void wrapReal(typename Api::Function* function) {
  setRealWrapper(Api::name, reinterpret_cast<void*>(function));
}

// Calls a function as a hook would: through its replacements and hipx's tracking. False if the runtime lacks
// it.
bool callFromHook(size_t index, hipx_call* call);

// Until this is called every slot holds its wrapper, so that the first call of any function starts hipx.
void settleSlots();

// If no tool is left, has the slots of HIP, HSA and added libraries bypass hipx's own tracking, until a
// handle is next issued. False if a tool is left.
bool rest();
void wake();

// What tracking knows goes out of date during a rest. `forget` is called as one begins, and as it ends.
void aroundRest(void (*forget)());

// From now on each call of an added library goes through its wrapper, hooked or not.
void followAddedCalls();

// The real functions of a library have changed.
void refreshSlots(attach::Library library);

}  // namespace hipx::hooks
