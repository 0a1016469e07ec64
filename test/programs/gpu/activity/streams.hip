// Work on streams that their handles do not tell apart. A kernel's grid has the number of its true stream.
#include <thread>

#include "kernels.h"

namespace {

void launchAndWait(unsigned number, hipStream_t stream) {
  launchWaves(number, stream);
  OK(hipStreamSynchronize(stream));
}

// More streams than hardware queues, whose handles come back, and each thread's own stream.
int reusesHandles(char**) {
  unsigned number = 1;
  launchAndWait(number, nullptr);
  for (int i = 0; i < 12; i++) {
    const hipStream_t stream = newStream();
    launchAndWait(++number, stream);
    launchAndWait(number, stream);
    OK(hipStreamDestroy(stream));
  }
  for (int i = 0; i < 3; i++) {
    std::thread([own = ++number] {
      launchAndWait(own, hipStreamPerThread);
      void* none[] = {nullptr};
      OK(hipLaunchKernel_spt(reinterpret_cast<void*>(empty), dim3(own), dim3(64), none, 0, nullptr));
      OK(hipStreamSynchronize(hipStreamPerThread));
      launchAndWait(1, nullptr);
    }).join();
  }
  return 0;
}

// HIP runs the branches of a graph on streams of its own.
int launchesAGraph(char**) {
  for (unsigned number = 1; number <= 2; number++) {
    hipGraph_t graph = nullptr;
    hipGraphExec_t executable = nullptr;
    hipGraphNode_t nodes[3]{};
    void* none[] = {nullptr};
    hipKernelNodeParams kernel{};
    kernel.func = reinterpret_cast<void*>(empty);
    kernel.gridDim = dim3(number);
    kernel.blockDim = dim3(64);
    kernel.kernelParams = none;
    OK(hipGraphCreate(&graph, 0));
    OK(hipGraphAddKernelNode(&nodes[0], graph, nullptr, 0, &kernel));
    for (const int branch : {1, 2}) OK(hipGraphAddKernelNode(&nodes[branch], graph, nodes, 1, &kernel));
    OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    const hipStream_t stream = newStream();
    OK(hipGraphLaunch(executable, stream));
    launchAndWait(number, stream);
  }
  return 0;
}

// Each GPU's default stream, and one call that launches on a stream of each.
int usesTwoGpus(char**) {
  hipLaunchParams launches[2]{};
  void* none[] = {nullptr};
  for (unsigned gpu = 0; gpu < 2; gpu++) {
    OK(hipSetDevice(static_cast<int>(gpu)));
    launchAndWait(1 + gpu, nullptr);
    launchAndWait(1 + gpu, nullptr);
    launches[gpu] = {reinterpret_cast<void*>(empty), dim3(3), dim3(64), none, 0, newStream()};
  }
  OK(hipExtLaunchMultiKernelMultiDevice(launches, 2, 0));
  for (const int gpu : {0, 1}) {
    OK(hipSetDevice(gpu));
    launchAndWait(3, launches[gpu].stream);
  }
  return 0;
}

// One stream waits for a value that another writes, once that has run a kernel. Then a kernel waits for one.
int waitsForValues(char**) {
  const hipStream_t waiter = newStream();
  const hipStream_t writer = newStream();
  launchAndWait(1, waiter);
  uint64_t* value = nullptr;
  OK(hipExtMallocWithFlags(reinterpret_cast<void**>(&value), sizeof *value, hipMallocSignalMemory));
  *value = 0;
  OK(hipStreamWaitValue64(waiter, value, 1, hipStreamWaitValueGte, ~0ULL));
  launchWaves(1, waiter);
  launchAndWait(2, writer);
  OK(hipStreamWriteValue64(writer, value, 1, 0));
  OK(hipStreamSynchronize(waiter));

  int* flag = pinned<int>();
  awaitFlag<<<1, 1, 0, waiter>>>(flag);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  OK(hipStreamWriteValue32(writer, flag, 1, 0));
  OK(hipDeviceSynchronize());
  return 0;
}

}  // namespace

int main(int, char** argv) {
  const Case cases[] = {{"reused", reusesHandles},
                        {"graph", launchesAGraph},
                        {"two-gpus", usesTwoGpus},
                        {"values", waitsForValues}};
  return RUN_CASE(cases, argv);
}
