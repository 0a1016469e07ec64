// glibc does not release the lock of dl_iterate_phdr in the child of a fork, where the next walk or dlopen
// then hangs. The linker sends all of this library's walks here, and a fork waits until none is under way.
#include <link.h>
#include <pthread.h>

namespace {

constexpr pthread_rwlock_t kUnlocked = PTHREAD_RWLOCK_INITIALIZER;
pthread_rwlock_t walks = kUnlocked;

// The first walk comes before the handlers of common/forks.h are registered, so a fork takes this lock last.
void guardForks() {
  pthread_atfork([] { pthread_rwlock_wrlock(&walks); }, [] { pthread_rwlock_unlock(&walks); },
                 [] { walks = kUnlocked; });
}

}  // namespace

extern "C" decltype(dl_iterate_phdr) __real_dl_iterate_phdr;

extern "C" int __wrap_dl_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* data) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, guardForks);
  // Refused only to the forking thread itself, in someone's fork handler.
  const bool isLocked = pthread_rwlock_rdlock(&walks) == 0;
  const int result = __real_dl_iterate_phdr(visit, data);
  if (isLocked) pthread_rwlock_unlock(&walks);
  return result;
}
