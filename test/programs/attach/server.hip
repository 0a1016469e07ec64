// Sets up its GPU work once, and then does what each line of stdin says. It answers each with "done PID".
#include <dlfcn.h>
#include <hip/hip_runtime.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "../check.h"

__global__ void add(int* total, int amount) { *total += amount; }
__global__ void scale(int* total, float factor) { *total = static_cast<int>(*total * factor); }
__global__ void store(int* place, long index) { place[index] = 1; }
__global__ void spin(volatile int* flag) {
  while (*flag == 0) continue;
}

struct Worker {
  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  hipEvent_t before = nullptr, after = nullptr;
  int* total = nullptr;

  Worker() {
    OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    OK(hipEventCreate(&before));
    OK(hipEventCreate(&after));
    OK(hipMalloc(&total, 4096));
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
    add<<<1, 1, 0, stream>>>(total, 10);
    scale<<<1, 1, 0, stream>>>(total, 2.5F);
    OK(hipStreamEndCapture(stream, &graph));
    OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    work();
  }

  void work() {
    int result = 0;
    float milliseconds = 0;
    OK(hipMemsetAsync(total, 0, 4096, stream));
    OK(hipEventRecord(before, stream));
    {
      // HIP 5 mixes up the arguments of threads that launch graphs with the same kernel.
      static std::mutex turn;
      std::unique_lock lock(turn, std::defer_lock);
      if (HIP_VERSION_MAJOR < 6) lock.lock();
      add<<<1, 1, 0, stream>>>(total, 4);
      OK(hipEventRecord(after, stream));
      OK(hipGraphLaunch(executable, stream));
    }
    OK(hipMemcpyAsync(&result, total, sizeof result, hipMemcpyDeviceToHost, stream));
    OK(hipStreamSynchronize(stream));
    OK(hipEventElapsedTime(&milliseconds, before, after));
    CHECK(result == 35);
  }
};

static volatile int steps = 0;

// By the processor's trap flag. hipx follows this function whenever it traces device work.
static int instructionsOfCall(const Worker& worker) {
  signal(SIGTRAP, [](int) { steps = steps + 1; });
  for (int round = 0; round < 2; round++) {
    steps = 0;
    __asm__ volatile("sub $128, %%rsp; pushfq; orq $0x100, (%%rsp); popfq; add $128, %%rsp" ::
                         : "memory", "cc");
    (void)hipMemsetAsync(worker.total, 0, 0, worker.stream);
    __asm__ volatile("sub $128, %%rsp; pushfq; andq $~0x100, (%%rsp); popfq; add $128, %%rsp" ::
                         : "memory", "cc");
  }
  return steps;
}

constexpr long kLargeInts = 1 << 20;
static int* large = nullptr;
static std::atomic<bool> isOver{false};
static std::vector<std::thread> threads;

template <class Step>
static void keepDoing(Step step) {
  threads.emplace_back([step]() mutable {
    while (!isOver) step();
  });
}

static void becomeBusy() {
  for (int i = 0; i < 2; i++) keepDoing([worker = Worker()]() mutable { worker.work(); });
  keepDoing([size = size_t{1}]() mutable {
    for (int i = 0; i < 1000; i++) {
      void* volatile block = malloc(size = size * 7 % 300'007);
      free(block);
    }
    usleep(200);
  });
  keepDoing([] {
    void* library = dlopen("libresolv.so.2", RTLD_NOW);
    CHECK(library != nullptr && dlclose(library) == 0);
    usleep(200);
  });
}

static void awaitChild(pid_t child) {
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

// A child takes the lines up to its own "end".
static void serve(char** words, Worker* worker) {
  char buffer[64];
  while (fgets(buffer, sizeof buffer, stdin) != nullptr) {
    const std::string line(buffer, strlen(buffer) - 1);
    pid_t child = 0;
    if (line == "end") return;
    if (line == "work") worker->work();
    if (line == "work anew") Worker().work();
    if (line == "call") OK(hipPeekAtLastError());
    if (line == "busy") becomeBusy();
    if (line == "steps") printf("steps %d\n", instructionsOfCall(*worker));
    if (line == "fault") store<<<1, 1, 0, worker->stream>>>(large, kLargeInts + 3), worker->work();
    if (line == "hang") {
      OK(hipMemsetAsync(worker->total, 0, 4, worker->stream));
      spin<<<1, 1, 0, worker->stream>>>(worker->total);
    }
    if (line == "spawn") CHECK(posix_spawn(&child, words[0], nullptr, nullptr, words, environ) == 0);
    if (line == "exec") execv(words[0], words);
    if (line == "fork" && (child = fork()) == 0) {
      printf("done %d\n", getpid());
      serve(words, nullptr);
      _exit(0);
    }
    if (child != 0) awaitChild(child);
    printf("done %d\n", getpid());
  }
}

int main(int, char** words) {
  setvbuf(stdin, nullptr, _IONBF, 0);
  setvbuf(stdout, nullptr, _IOLBF, 0);
  Worker worker;
  OK(hipMalloc(&large, kLargeInts * sizeof(int)));
  printf("total %p\ndone %d\n", static_cast<void*>(worker.total), getpid());
  serve(words, &worker);
  isOver = true;
  for (std::thread& thread : threads) thread.join();
}
