// Eight threads launch, copy and take snapshots, with activity and counters on, while other hooks come and
// go. With an argument, its hooks have faults that the sanitizers must find.
#include <atomic>
#include <thread>

#include "collector.h"

namespace {

constexpr int kThreads = 8;
constexpr int kLaunches = 24;  // by each thread; every fourth is a graph's

// HIP 5 itself mixes up the arguments of a kernel that several threads launch in graphs, so each has its own.
template <int Thread>
__global__ void add(int* value) {
  atomicAdd(value, 1);
}
using Add = void (*)(int*);
const Add kKernels[kThreads] = {add<0>, add<1>, add<2>, add<3>, add<4>, add<5>, add<6>, add<7>};

std::atomic<int> snapshots{0};

void checkSnapshot(const hipx::Snapshot& taken) {
  if (taken.error != nullptr) return void(fprintf(stderr, "%s\n", taken.error));
  const hipx::SnapshotBuffer& buffer = taken.buffers.at(0);
  CHECK(*static_cast<const int*>(buffer.after) == *static_cast<const int*>(buffer.before) + 64);
  snapshots++;
}

void launchAndCopy(Add kernel, hipStream_t stream, hipGraphExec_t graph, int* value) {
  const hipx::Annotation name("worker");
  for (int i = 0; i < kLaunches; i++) {
    if (i % 4 == 0) OK(hipGraphLaunch(graph, stream));
    if (i % 4 != 0) kernel<<<1, 64, 0, stream>>>(value);
    if (i % 8 == 0) CHECK(hipx::counters::select({"SQ_WAVES", i == 8 ? "SQ_INSTS_VALU" : "SQ_INSTS_SALU"}));
  }
  int* result = pinned<int>();
  OK(hipMemcpyAsync(result, value, sizeof *value, hipMemcpyDeviceToHost, stream));
  OK(hipStreamSynchronize(stream));
  CHECK(*result == 64 * kLaunches);
}

void addAndRemoveHooks() {
  for (int round = 0; round < 20; round++) {
    const hipx::Handle handles[] = {hipx::onLaunch([](hipx::Launch&) {}),
                                    hipx::onPacket([](hipx::Packet&) {}),
                                    hipx::onActivity([](const hipx::Activity&) {})};
    hipx::flushActivity(std::chrono::milliseconds(5));
    for (const hipx::Handle& handle : handles) handle.remove();
  }
}

int unguardedCount = 0;
const hipx_counter_value* staleCounter = nullptr;

void addFaultyHooks() {
  hipx::onLaunch([](hipx::Launch&) {
    unguardedCount++;
    // Or the locks that each thread takes next would put the increments in an order.
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  });
  hipx::onActivity([](const hipx::Activity& work) {
    if (work.counter_count != 0) staleCounter = work.counters;
  });
}

}  // namespace

int main(int argc, char**) {
  if (argc > 1) addFaultyHooks();
  Collector collector;
  hipx::onLaunch("add", [](hipx::Launch& launch) {
    if (!launch.captured) launch.snapshot(checkSnapshot);
  });
  CHECK(hipx::counters::select({"SQ_WAVES"}));
  std::vector<std::function<void()>> tasks{addAndRemoveHooks};
  for (const Add kernel : kKernels) {
    const hipStream_t stream = newStream();
    int* value = onDevice<int>();
    OK(hipMemset(value, 0, sizeof *value));
    hipGraph_t captured = nullptr;
    hipGraphExec_t graph = nullptr;
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
    kernel<<<1, 64, 0, stream>>>(value);
    OK(hipStreamEndCapture(stream, &captured));
    OK(hipGraphInstantiate(&graph, captured, nullptr, nullptr, 0));
    tasks.emplace_back([=] { launchAndCopy(kernel, stream, graph, value); });
  }
  OK(hipDeviceSynchronize());
  std::vector<std::thread> threads(tasks.begin(), tasks.end());
  for (std::thread& thread : threads) thread.join();

  int counted = 0;
  for (Kernel& kernel : collector.take()) counted += kernel.counters["SQ_WAVES"] == 1;
  printf("%d snapshots, %d counted\n", snapshots.load(), counted);
  if (argc > 1) printf("%d %g\n", unguardedCount, staleCounter->value);
}
