// Adds hooks and replacements, and keeps each function's slot pointing at the least that it needs.
#pragma once

#include <vector>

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

void addUnderlay(const char* name, void* function);

// Puts hipx's own `function` directly above the real `Api` for good, beneath all hooks and replacements. It
// sees hidden calls too, and calls real<Api>() itself. A function has at most one.
template <class Api>
void underlay(typename Api::Function* function) {
  addUnderlay(Api::name, reinterpret_cast<void*>(function));
}

// Calls a function as a hook would: through its replacements and hipx's tracking. False if the runtime lacks
// it.
bool callFromHook(const Function& function, hipx_call* call);

// Until this is called every slot holds its wrapper, so that the first call of any function starts hipx.
void settleSlots();

// The real functions of a library have changed.
void refreshSlots(attach::Library library);

}  // namespace hipx::hooks
