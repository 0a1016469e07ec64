// crowd PROCESSES THREADS CALLS: every thread of every process makes a call, waits until all have, and then
// makes CALLS more. Each call's argument is its number.
#include <hip/hip_runtime_api.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vector>

#include "cases.h"

namespace {

pthread_barrier_t* everyone = nullptr;
int calls = 0;

void* call(void*) {
  hipApiName(0);
  pthread_barrier_wait(everyone);
  for (int number = 1; number <= calls; number++) hipApiName(number);
  pthread_barrier_wait(everyone);
  return nullptr;
}

void runThreads(int count) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, size_t{256} << 10);
  std::vector<pthread_t> threads(count);
  for (pthread_t& thread : threads) CHECK(pthread_create(&thread, &small, call, nullptr) == 0);
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
}

}  // namespace

int main(int, char** argv) {
  const int processes = numberOf(argv[1]);
  const int threads = numberOf(argv[2]);
  calls = numberOf(argv[3]);
  everyone = static_cast<pthread_barrier_t*>(
      mmap(nullptr, sizeof *everyone, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  pthread_barrierattr_t shared;
  pthread_barrierattr_init(&shared);
  pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(everyone, &shared, processes * threads);
  for (int process = 0; process < processes; process++) {
    if (fork() != 0) continue;
    runThreads(threads);
    _exit(0);
  }
  for (int status = 0; wait(&status) > 0;) CHECK(status == 0);
}
