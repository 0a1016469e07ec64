// Launches kernels whose arguments say when: "regions" between ROCTx's pauses, "ticks" every 10 ms for 3 s.
#include <hip/hip_runtime.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <thread>

#include "../check.h"

extern "C" {
int roctxRangePushA(const char* message);
int roctxRangePop();
int roctxProfilerPause(uint64_t thread);
int roctxProfilerResume(uint64_t thread);
int roctxNameOsThread(const char* name);
}

__global__ void step(int) {}

static void launch(int number) {
  void* memory = nullptr;
  OK(hipMalloc(&memory, number + 1));
  step<<<1, 1>>>(number);
  OK(hipFree(memory));
}

static void regions() {
  launch(1);
  roctxRangePushA("outer");
  roctxProfilerPause(0);
  roctxNameOsThread("chief");
  launch(2);
  roctxRangePushA("begun in a pause");
  roctxProfilerResume(0);
  launch(3);
  roctxRangePop();
  launch(4);
  std::thread([] {
    roctxNameOsThread("help\"er\x1b");
    launch(5);
    roctxProfilerPause(syscall(SYS_gettid));
    launch(6);
  }).join();
  launch(7);
  roctxProfilerPause(0);
  roctxRangePop();
  launch(8);
}

// The graph is made first, and launched at each tick. The number is the milliseconds since the start.
static void ticks() {
  const auto start = std::chrono::steady_clock::now();
  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  step<<<1, 1, 0, stream>>>(-1);
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int passed = 0; passed < 3000; usleep(10'000)) {
    passed = static_cast<int>((std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1));
    step<<<1, 1, 0, stream>>>(passed);
    OK(hipGraphLaunch(executable, stream));
    OK(hipStreamSynchronize(stream));
  }
}

int main(int count, char** words) {
  CHECK(count == 2);
  strcmp(words[1], "regions") == 0 ? regions() : ticks();
  OK(hipDeviceSynchronize());
}
