/* Has only one thread, so that is the one which hipx borrows. It waits or works as its argument says until
 * stdin ends, and fails if anything comes out otherwise than it would have. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <hip/hip_runtime_api.h>
#include <link.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "../check.h"

enum { kWaitMs = 200 };
static const struct timespec kWait = {0, kWaitMs * 1000000L};
static const char* way;

static int is(const char* name) { return strcmp(way, name) == 0; }

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void waitOnce(void) {
  const double start = milliseconds();
  sigset_t signals;
  sigemptyset(&signals);
  errno = EDOM;
  if (is("nanosleep")) CHECK(nanosleep(&kWait, NULL) == 0 && errno == EDOM);
  if (is("poll")) CHECK(poll(NULL, 0, kWaitMs) == 0 && errno == EDOM);
  if (is("sigtimedwait")) CHECK(sigtimedwait(&signals, NULL, &kWait) == -1 && errno == EAGAIN);
  if (is("epoll_wait")) {
    struct epoll_event event;
    const int set = epoll_create1(0);
    CHECK(epoll_wait(set, &event, 1, kWaitMs) == 0 && close(set) == 0);
  }
  if (is("sem_timedwait")) {
    sem_t never;
    struct timespec end;
    sem_init(&never, 0, 0);
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec++;
    CHECK(sem_timedwait(&never, &end) == -1 && errno == ETIMEDOUT);
  }
  CHECK(milliseconds() - start >= kWaitMs);
}

/* Keeps values in the flags, the vector registers, the red zone and errno, and spends some time in malloc. */
static double compute(void) {
  double sums[4] = {1, 2, 3, 4};
  errno = EDOM;
  for (int i = 0; i < 3000000; i++) {
    for (int lane = 0; lane < 4; lane++) sums[lane] = sums[lane] * 0.9999999 + (i & (1 << lane) ? 1 : -0.5);
    if (i % 8 != 0) continue;
    void* volatile block = malloc(2000 + i % 5000);
    free(block);
  }
  CHECK(errno == EDOM);
  return sums[0] + sums[1] + sums[2] + sums[3];
}

/* As a library does that prints stack traces. Such a copy cannot be run. */
static int mapAsData(struct dl_phdr_info* library, size_t size, void* unused) {
  (void)size, (void)unused;
  const int file = open(library->dlpi_name, O_RDONLY);
  if (file < 0) return 0;
  CHECK(mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0) != MAP_FAILED);
  return close(file);
}

int main(int count, char** words) {
  CHECK(count == 2 && hipGetErrorName(hipSuccess) != NULL);
  way = words[1];
  dl_iterate_phdr(mapAsData, NULL);
  if (is("undumpable")) prctl(PR_SET_DUMPABLE, 0);
  const double expected = is("compute") ? compute() : 0;
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  sigprocmask(SIG_SETMASK, &blocked, NULL);
  printf("done %d\n", getpid());
  fflush(stdout);

  char byte = 0;
  if (is("read") || is("undumpable")) CHECK(read(0, &byte, 1) == 0);
  for (struct pollfd input = {0, POLLIN, 0}; poll(&input, 1, 0) == 0;) {
    if (is("compute")) {
      CHECK(compute() == expected);
    } else {
      waitOnce();
    }
  }
  sigprocmask(SIG_SETMASK, NULL, &blocked);
  CHECK(sigismember(&blocked, SIGUSR1) && !sigismember(&blocked, SIGTERM));
  return 0;
}
