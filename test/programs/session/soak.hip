// soak SEED STEPS: a random mix of processes, threads, graphs, signals and passing hooks. It prints what it
// did.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <hipx/hipx.hpp>
#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "../gpu/activity/kernels.h"

// Each thread's graphs have a kernel of their own: HIP 5.2 mixes up the arguments of one that threads share.
template <int kThread>
__global__ void incrementInGraph(int* value) {
  atomicAdd(value, 1);
}

namespace {

using Kernel = void (*)(int*);
const Kernel kGraphKernels[] = {incrementInGraph<0>, incrementInGraph<1>, incrementInGraph<2>,
                                incrementInGraph<3>, incrementInGraph<4>, incrementInGraph<5>,
                                incrementInGraph<6>, incrementInGraph<7>};

// Shared by all processes.
struct Totals {
  std::atomic<long> calls, kernels, copies, fills, allocations, launchesHooked;
};
Totals* totals;

std::atomic<long> signalsSent, signalsHandled;
constexpr int kCallsAfterExec = 3;

void call(int times) {
  for (int i = 0; i < times; i++) CHECK(strcmp(hipGetErrorName(hipSuccess), "hipSuccess") == 0);
  if (totals != nullptr) totals->calls += times;
}

template <class Work>
pid_t forkTo(Work work) {
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child > 0) return child;
  work();
  _exit(0);
}

void awaitChild(pid_t child) {
  int status = 1;
  while (waitpid(child, &status, 0) < 0) CHECK(errno == EINTR);
  CHECK(status == 0);
}

// One thread's steps. Its kernels count themselves on the GPU, so none can be lost or doubled unseen.
class Worker {
 public:
  Worker(unsigned seed, Kernel graphKernel) : random_(seed), graphKernel_(graphKernel) {
    totals->allocations++;
  }

  void run(int steps) {
    static constexpr void (Worker::* kSteps[])() = {
        &Worker::makeCalls,  &Worker::launch,        &Worker::launch,      &Worker::launchGraph,
        &Worker::copy,       &Worker::fill,          &Worker::startThread, &Worker::forkChild,
        &Worker::signalSelf, &Worker::replaceStream, &Worker::changeHooks, &Worker::changeHooks};
    fillMemory(counter_);
    for (int i = 0; i < steps; i++) (this->*kSteps[upTo(std::size(kSteps)) - 1])();
    copy();
    removeHooks();
  }

 private:
  int upTo(size_t most) { return static_cast<int>(1 + random_() % most); }

  void makeCalls() { call(upTo(20)); }

  void countKernels(int count) {
    expected_ += count;
    totals->kernels += count;
  }

  void launch() {
    const int count = upTo(10);
    for (int i = 0; i < count; i++) increment<<<1, 1, 0, stream_>>>(counter_);
    countKernels(count);
  }

  void launchGraph() {
    hipGraph_t graph = nullptr;
    OK(hipGraphCreate(&graph, 0));
    void* arguments[] = {&counter_};
    hipKernelNodeParams kernel{};
    kernel.func = reinterpret_cast<void*>(graphKernel_);
    kernel.kernelParams = arguments;
    const int length = upTo(30);
    hipGraphNode_t last = nullptr;
    kernel.gridDim = kernel.blockDim = dim3(1);
    for (int i = 0; i < length; i++) {
      hipGraphNode_t before = last;
      OK(hipGraphAddKernelNode(&last, graph, i > 0 ? &before : nullptr, i > 0 ? 1 : 0, &kernel));
    }
    hipGraphExec_t executable = nullptr;
    OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    for (int launches = upTo(3); launches > 0; launches--) {
      OK(hipGraphLaunch(executable, stream_));
      OK(hipStreamSynchronize(stream_));
      countKernels(length);
    }
    OK(hipGraphExecDestroy(executable));
    OK(hipGraphDestroy(graph));
  }

  void copy() {
    int counted = -1;
    OK(hipMemcpyAsync(&counted, counter_, sizeof counted, hipMemcpyDeviceToHost, stream_));
    OK(hipStreamSynchronize(stream_));
    CHECK(counted == expected_);
    totals->copies++;
  }

  void fillMemory(int* memory) {
    OK(hipMemsetAsync(memory, 0, sizeof *memory, stream_));
    totals->fills++;
  }

  void fill() {
    int* memory = onDevice<int>(upTo(1000));
    totals->allocations++;
    fillMemory(memory);
    OK(hipStreamSynchronize(stream_));
    OK(hipFree(memory));
  }

  void startThread() {
    std::thread([this] {
      makeCalls();
      launch();
    }).join();
  }

  // A child cannot use its parent's GPU, so it only calls.
  void forkChild() {
    const bool shouldExec = upTo(4) == 1;
    awaitChild(forkTo([&] {
      makeCalls();
      if (!shouldExec) return;
      totals->calls += kCallsAfterExec;
      CHECK(execl("/proc/self/exe", "soak", nullptr) == 0);
    }));
  }

  // The signals arrive while this thread is in HIP, in a hook, or waiting for one.
  void signalSelf() {
    std::thread sender([target = pthread_self(), count = upTo(20)] {
      for (int i = 0; i < count; i++, signalsSent++, usleep(50))
        CHECK(pthread_kill(target, SIGRTMIN + 5) == 0);
    });
    makeCalls();
    launch();
    sender.join();
  }

  void replaceStream() {
    OK(hipStreamSynchronize(stream_));
    OK(hipStreamDestroy(stream_));
    stream_ = newStream();
  }

  // A hook that ran after its removal would find its flag cleared.
  void changeHooks() {
    removeHooks();
    isHooked_ = true;
    const auto check = [this](auto&) { CHECK(isHooked_); };
    if (upTo(2) == 1) hooks_.push_back(hipx::onEnter("hip*", check));
    if (upTo(2) == 1) hooks_.push_back(hipx::onLaunch(check));
    if (upTo(2) == 1) hooks_.push_back(hipx::onCopy(check));
    if (upTo(2) == 1) hooks_.push_back(hipx::onActivity(check));
    if (upTo(2) == 1) hooks_.push_back(hipx::onPacket(check));
  }

  void removeHooks() {
    for (const hipx::Handle& hook : hooks_) hook.remove();
    hooks_.clear();
    isHooked_ = false;
  }

  std::mt19937 random_;
  Kernel graphKernel_;
  hipStream_t stream_ = newStream();
  int* counter_ = onDevice<int>();
  int expected_ = 0;
  std::vector<hipx::Handle> hooks_;
  std::atomic<bool> isHooked_{false};
};

void runProcess(unsigned seed, int steps) {
  std::mt19937 random(seed);
  std::vector<std::thread> threads(std::size(kGraphKernels) - random() % 7);
  OK(hipInit(0));
  for (size_t i = 0; i < threads.size(); i++)
    threads[i] = std::thread([=, own = random()] { Worker(own, kGraphKernels[i]).run(steps); });
  for (std::thread& thread : threads) thread.join();
  CHECK(signalsHandled == signalsSent);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 1) {
    call(kCallsAfterExec);
    return 0;
  }
  void* shared = mmap(nullptr, sizeof *totals, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  totals = new (shared) Totals{};
  struct sigaction handler{};  // without SA_RESTART, so that every wait is interrupted
  handler.sa_handler = [](int) { signalsHandled++; };
  CHECK(sigaction(SIGRTMIN + 5, &handler, nullptr) == 0);

  std::mt19937 random(numberOf(argv[1]));
  const int steps = numberOf(argv[2]);
  hipx::onLaunch([](auto&) { totals->launchesHooked++; });
  const pid_t sibling = forkTo([&, seed = random()] {
    runProcess(seed, steps);
    exit(0);
  });
  runProcess(random(), steps);
  awaitChild(sibling);
  CHECK(totals->launchesHooked == totals->kernels);
  printf(R"({"calls": %ld, "kernels": %ld, "copies": %ld, "fills": %ld, "allocations": %ld})"
         "\n",
         totals->calls.load(), totals->kernels.load(), totals->copies.load(), totals->fills.load(),
         totals->allocations.load());
}
