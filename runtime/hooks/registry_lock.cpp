#include "hooks/registry_lock.h"

#include <pthread.h>

#include "common/forks.h"
#include "hooks/thread_state.h"

namespace hipx::hooks {
namespace {

constexpr pthread_mutex_t kUnlocked = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
pthread_mutex_t mutex = kUnlocked;

void lock() { pthread_mutex_lock(&mutex); }
void unlock() { pthread_mutex_unlock(&mutex); }

// The child's thread has another id, so it does not count as the owner.
void resetInChild() {
  mutex = kUnlocked;
  forgetOtherThreads();
}

}  // namespace

RegistryLock::RegistryLock() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { onFork(ForkStage::Registry, lock, unlock, resetInChild); });
  lock();
}

RegistryLock::~RegistryLock() { unlock(); }

}  // namespace hipx::hooks
