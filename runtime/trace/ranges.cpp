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

}  // namespace

void annotateWithRanges() {
  hooks::track<nullptr, push>(hooks::functionsNamed("roctxRangePushA"));
  hooks::track<nullptr, pop>(hooks::functionsNamed("roctxRangePop"));
}

}  // namespace hipx::trace
