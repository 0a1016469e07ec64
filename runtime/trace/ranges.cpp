#include "trace/ranges.h"

#include <hipx/abi/annotations.h>

#include "hooks/registry.h"

namespace hipx::trace {
namespace {

// Each annotation holds all that are around it, and some programs never pop.
constexpr uint32_t kMaxDepth = 32;
constexpr size_t kMaxTextBytes = 255;

thread_local uint32_t openRanges = 0;

int push(hipx_call* call, const hipx_site*) {
  if (++openRanges > kMaxDepth) return 0;
  const detail::Preserved preserved(*call->thread);
  const char* message = nullptr;
  std::memcpy(&message, hooks::argumentsOf(call), sizeof message);
  char text[kMaxTextBytes + 1] = {};
  if (message != nullptr) std::memcpy(text, message, strnlen(message, kMaxTextBytes));
  hipx_push_annotation(text);
  return 0;
}

int pop(hipx_call* call, const hipx_site*) {
  const detail::Preserved preserved(*call->thread);
  if (openRanges > 0 && openRanges-- <= kMaxDepth) hipx_pop_annotation();
  return 0;
}

// Two libraries have each function.
std::vector<size_t> functionsNamed(std::string_view name) {
  std::vector<size_t> found;
  for (const hooks::Function& function : hooks::kFunctions) {
    if (function.name == name) found.push_back(hooks::indexOf(function));
  }
  return found;
}

}  // namespace

void annotateWithRanges() {
  hooks::addHook(functionsNamed("roctxRangePushA"), {nullptr, push, nullptr, nullptr, hooks::Stage::Track});
  hooks::addHook(functionsNamed("roctxRangePop"), {nullptr, pop, nullptr, nullptr, hooks::Stage::Track});
}

}  // namespace hipx::trace
