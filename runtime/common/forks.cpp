#include "common/forks.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace hipx {
namespace {

struct Handlers {
  std::atomic<void (*)()> before, inParent, inChild;
};
using Stages = std::array<Handlers, static_cast<size_t>(ForkStage::Recorder) + 1>;

Stages* stages = nullptr;
thread_local uint32_t preparedStages = 0;

void prepare() {
  preparedStages = 0;
  for (size_t stage = 0; stage < stages->size(); stage++) {
    void (*before)() = (*stages)[stage].before;
    if (before == nullptr) continue;
    before();
    preparedStages |= 1U << stage;
  }
}

void resumeParent() {
  for (size_t stage = stages->size(); stage-- > 0;) {
    void (*inParent)() = (*stages)[stage].inParent;
    if (inParent != nullptr && (preparedStages >> stage & 1) != 0) inParent();
  }
}

void startChild() {
  for (const Handlers& handlers : *stages) {
    if (void (*inChild)() = handlers.inChild) inChild();
  }
}

}  // namespace

void onFork(ForkStage stage, void (*before)(), void (*inParent)(), void (*inChild)()) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    // Allocating first has an allocator such as jemalloc register first, so a fork takes its locks last.
    stages = new Stages();
    pthread_atfork(prepare, resumeParent, startChild);
  });
  Handlers& handlers = (*stages)[static_cast<size_t>(stage)];
  handlers.inChild = inChild;
  handlers.inParent = inParent;
  handlers.before = before;
}

}  // namespace hipx
