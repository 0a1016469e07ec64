// Calls a hooked function under strain, and prints how many calls it made. The function needs no GPU.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <hipx/hipx.hpp>
#include <memory>
#include <thread>
#include <vector>

#include "cases.h"

namespace {

using Api = hipx::api::hipGetErrorName;

// For each thread, since a fork catches other threads in mid-call.
thread_local long entered = 0;
thread_local long reached = 0;
thread_local long exited = 0;
hipx::Original<Api::Function> original;
std::atomic<long>* allCalls = nullptr;  // shared with children

void addLastingHooks() {
  hipx::onEnter<Api>([](auto&) { entered++; });
  hipx::onExit<Api>([](auto&) { exited++; });
  hipx::replace<Api>(
      [](hipError_t error) {
        reached++;
        return original(error);
      },
      original);
}

void call(long times) {
  const long expected = entered + times;
  for (long i = 0; i < times; i++) CHECK(strcmp(hipGetErrorName(hipSuccess), "hipSuccess") == 0);
  CHECK(entered == expected && reached == expected && exited == expected);
  *allCalls += times;
}

// A hook that ran after `remove` would touch freed memory, and race with the plain write before that.
void addAndRemoveHooks() {
  auto state = std::make_unique<int>(1);
  const auto check = [alive = state.get()](auto&) { CHECK(*alive == 1); };
  hipx::Handle handles[] = {hipx::onEnter<Api>(check), hipx::onExit<Api>(check),
                            hipx::onEnter("hipGetError*", check)};
  call(1);
  for (hipx::Handle& handle : handles) handle.remove();
  *state = 0;
}

template <class Work>
void underLoad(int threadCount, Work work) {
  std::atomic<bool> isOver{false};
  std::vector<std::thread> threads;
  threads.reserve(threadCount);
  for (int i = 0; i < threadCount; i++) {
    threads.emplace_back([&] {
      do {
        call(20);
        usleep(200);
      } while (!isOver);
    });
  }
  work();
  isOver = true;
  for (std::thread& thread : threads) thread.join();
}

int churn(char** arguments) {
  const auto change = [rounds = numberOf(arguments[0])] {
    for (int round = 0; round < rounds; round++) addAndRemoveHooks();
  };
  underLoad(16, [&] {
    std::thread other(change);
    change();
    other.join();
  });
  return 0;
}

int shortThreads(char**) {
  for (int batch = 0; batch < 100; batch++) {
    std::thread threads[10];
    for (std::thread& thread : threads) thread = std::thread(call, 2);
    for (std::thread& thread : threads) thread.join();
  }
  return 0;
}

void forkAndCall() {
  const pid_t child = fork();
  if (child == 0) {
    addAndRemoveHooks();
    _exit(0);
  }
  int status = 1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int forks(char**) {
  call(1);  // a child that is forked while the tools still load does not get them
  underLoad(4, [] {
    std::atomic<bool> isOver{false};
    std::thread changer([&] {
      for (; !isOver; usleep(500)) addAndRemoveHooks();
    });
    for (int i = 0; i < 100; i++) forkAndCall();
    isOver = true;
    changer.join();
  });
  return 0;
}

long residentKiB() {
  long size = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * 4;
}

int tenMillion(char**) {
  call(1'000'000);
  const long before = residentKiB();
  call(9'000'000);
  CHECK(before > 0 && residentKiB() - before < 1024);
  return 0;
}

}  // namespace

int main(int, char** argv) {
  void* shared = mmap(nullptr, sizeof *allCalls, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  allCalls = new (shared) std::atomic<long>(0);
  addLastingHooks();
  const Case cases[] = {
      {"churn", churn}, {"short-threads", shortThreads}, {"forks", forks}, {"ten-million", tenMillion}};
  const int status = RUN_CASE(cases, argv);
  printf("made %ld\n", allCalls->load());
  return status;
}
