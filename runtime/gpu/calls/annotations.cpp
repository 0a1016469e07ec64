#include "gpu/calls/annotations.h"

#include <hipx/abi/annotations.h>
#include <pthread.h>

#include <vector>

#include "common/messages.h"

namespace hipx::gpu {
namespace {

// Each holds the whole path, so that device work shares it without copying.
using Stack = std::vector<std::shared_ptr<const std::string>>;
thread_local Stack* stack = nullptr;

Stack& ownStack() {
  static const pthread_key_t exitKey = [] {
    pthread_key_t key = 0;
    pthread_key_create(&key, [](void* own) {
      delete static_cast<Stack*>(own);
      stack = nullptr;
    });
    return key;
  }();
  if (stack == nullptr) pthread_setspecific(exitKey, stack = new Stack());
  return *stack;
}

}  // namespace

std::shared_ptr<const std::string> currentAnnotation() {
  return stack != nullptr && !stack->empty() ? stack->back() : nullptr;
}

}  // namespace hipx::gpu

void hipx_push_annotation(const char* text) {
  auto& stack = hipx::gpu::ownStack();
  const std::string outer = stack.empty() ? "" : *stack.back() + "::";
  stack.push_back(std::make_shared<const std::string>(outer + (text != nullptr ? text : "")));
}

int hipx_pop_annotation() {
  auto& stack = hipx::gpu::ownStack();
  if (stack.empty()) return hipx::fail("this thread has no open annotation");
  stack.pop_back();
  return 0;
}

const char* hipx_current_annotation() {
  const auto annotation = hipx::gpu::currentAnnotation();
  return annotation != nullptr ? annotation->c_str() : nullptr;
}
