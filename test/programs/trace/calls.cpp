// Calls alone, and the ways in which a process can end.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <thread>
#include <vector>

#include "common.h"

namespace {

// Each call's argument is its number.
void count(int calls) {
  for (int i = 0; i < calls; i++) {
    errno = EDOM;
    roctxRangeStop(i);
    CHECK(errno == EDOM);
  }
}

void countOnThreads(int calls) {
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; i++) threads.emplace_back(count, calls);
  for (std::thread& thread : threads) thread.join();
}

void arguments(int status) {
  void* memory = nullptr;
  OK(hipMalloc(&memory, 4096));
  int value = 7;
  OK(hipMemcpy(memory, &value, sizeof value, hipMemcpyHostToDevice));
  CHECK(hipSetDevice(99) == hipErrorInvalidDevice);
  CHECK(hipGetLastError() == hipErrorInvalidDevice);
  char name[] = "0000:ff:1f.0";
  (void)hipDeviceGetByPCIBusId(&value, name);
  name[0] = 'x';
  OK(hipFree(memory));
  printf("%p\n", memory);
  exit(status);
}

void markers(int) {
  roctxRangePushA("outer");
  const uint64_t overlapping = roctxRangeStartA("overlapping");
  roctxMarkA("say \"hi\",\nthen\tgo");
  roctxMarkA("bad \xff byte");
  roctxMarkA(
      "\x1b[2J\x07\xc2\x9b"
      "0m");
  roctxMarkA("=1+1");
  roctxMarkA(std::string(size_t{64} << 10, 'x').c_str());
  roctxRangePop();
  std::thread([&] { roctxRangeStop(overlapping); }).join();
  roctxRangePushA("never popped");
}

int fatalSignal = 0;

// It dies inside hipStreamSynchronize, when its input is closed.
void dieInCall(int signal) {
  count(5000);
  fatalSignal = signal;
  hipStream_t stream = nullptr;
  OK(hipStreamCreate(&stream));
  const auto die = [](hipStream_t, hipError_t, void*) {
    CHECK(getchar() == EOF);
    if (fatalSignal == SIGABRT) abort();
    if (fatalSignal == SIGSEGV) *static_cast<volatile int*>(nullptr) = 0;
    kill(getpid(), fatalSignal);
    for (;;) pause();
  };
  const rlimit noCore{};
  setrlimit(RLIMIT_CORE, &noCore);
  std::thread([stream, die] { OK(hipStreamAddCallback(stream, die, nullptr, 0)); }).join();
  puts("waiting");
  fflush(stdout);
  (void)hipStreamSynchronize(stream);
}

// Tells how many calls have finished, up to the moment at which it is killed.
void countUntilKilled(int) {
  const int progress = open(getenv("PROGRESS"), O_RDWR | O_CREAT, 0600);
  CHECK(ftruncate(progress, sizeof(uint64_t)) == 0);
  auto* finished = static_cast<volatile uint64_t*>(mmap(nullptr, 8, PROT_WRITE, MAP_SHARED, progress, 0));
  std::thread([finished] {
    while (*finished < 20000) usleep(50);
    kill(getpid(), SIGKILL);
  }).detach();
  for (uint64_t i = 0; i < 500000; *finished = ++i) roctxRangeStop(i);
  for (;;) pause();
}

void forkWorkers(int calls) {
  count(calls);
  for (int i = 0; i < 3; i++) {
    if (fork() != 0) continue;
    count(calls);
    exit(0);
  }
  while (wait(nullptr) > 0) {
  }
}

// As a daemon does. None of the trace may end up in the program's own file.
void reuseDescriptors(int calls) {
  count(10);
  FILE* own = tmpfile();
  for (int descriptor = 3; descriptor < 600; descriptor++) dup2(fileno(own), descriptor);
  count(calls);
  struct stat status{};
  CHECK(fstat(fileno(own), &status) == 0 && status.st_size == 0);
}

void limitFileSize(int calls) {
  const rlimit limit{1 << 19, 1 << 19};
  CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  count(calls);
}

}  // namespace

int main(int argc, char** argv) {
  return runNamedCase(argc, argv,
                      {{"count", count},
                       {"threads", countOnThreads},
                       {"arguments", arguments},
                       {"markers", markers},
                       {"die", dieInCall},
                       {"killed", countUntilKilled},
                       {"fork", forkWorkers},
                       {"descriptors", reuseDescriptors},
                       {"limited", limitFileSize}});
}
