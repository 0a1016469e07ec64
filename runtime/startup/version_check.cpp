#include "startup/version_check.h"

#include <atomic>

#include "hooks/function.h"
#include "hooks/registry.h"

namespace hipx::startup {
namespace {

std::atomic<hipx_handle> hook{0};

bool isKnown() {
  return __atomic_load_n(&attach::attachmentOf(attach::Library::Hip).hipVersion.minor, __ATOMIC_RELAXED) >= 0;
}

int leaveOnceKnown(hipx_call*, const hipx_site*) {
  if (!isKnown()) return 0;
  if (const hipx_handle handle = hook.exchange(0)) hipx_remove(handle);
  return 0;
}

}  // namespace

// hooks/call/last_error.cpp asks HIP at the first hooked call that allows it, so any hook will do.
void learnHipVersion() {
  if (isKnown()) return;
  std::vector<size_t> functions;
  for (size_t index = 0; index < release::kFunctionCount; index++) {
    const bool isHip = attach::kExports[index].library == attach::Library::Hip;
    if (isHip && !hooks::kFunctions[index].underLocks) functions.push_back(index);
  }
  hook = hooks::addHook(functions, {nullptr, leaveOnceKnown, nullptr, nullptr, hooks::Stage::Track});
}

}  // namespace hipx::startup
