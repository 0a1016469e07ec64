#include "trace/control/roctx.h"

#include <hipx/abi/annotations.h>
#include <pthread.h>

#include <cstdlib>

#include "hooks/registry.h"
#include "trace/control/pauses.h"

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

template <bool IsPaused>
int pause(hipx_call* call, const hipx_site*) {
  const detail::Preserved preserved(*call->thread);
  setPaused(*reinterpret_cast<uint64_t*>(hooks::argumentsOf(call)), IsPaused);
  return 0;
}

pthread_key_t nameKey() {
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    pthread_key_create(&made, free);
    return made;
  }();
  return key;
}

int nameThread(hipx_call* call, const hipx_site*) {
  const detail::Preserved preserved(*call->thread);
  const char* name = *reinterpret_cast<const char**>(hooks::argumentsOf(call));
  free(pthread_getspecific(nameKey()));
  pthread_setspecific(nameKey(), name != nullptr ? strndup(name, kMaxTextBytes) : nullptr);
  return 0;
}

}  // namespace

const char* threadName() { return static_cast<const char*>(pthread_getspecific(nameKey())); }

void followRoctx() {
  hooks::track<nullptr, pause<true>>(hooks::functionsNamed("roctxProfilerPause"));
  hooks::track<nullptr, pause<false>>(hooks::functionsNamed("roctxProfilerResume"));
  hooks::track<nameThread, nullptr>(hooks::functionsNamed("roctxNameOsThread"));
  hooks::track<nullptr, push>(hooks::functionsNamed("roctxRangePushA"));
  hooks::track<nullptr, pop>(hooks::functionsNamed("roctxRangePop"));
}

}  // namespace hipx::trace
