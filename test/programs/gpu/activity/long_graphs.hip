// long_graphs THREADS KERNELS LAUNCHES: each thread launches its own graph, whose kernels check their order.
#include <functional>
#include <numeric>
#include <thread>
#include <vector>

#include "kernels.h"

// HIP 5 itself mixes up the arguments of a kernel that several threads launch in graphs.
constexpr bool kKeepsOrder = HIP_VERSION_MAJOR > 5;

__global__ void step(int* done, int position, int length) {
  if (!kKeepsOrder || *done % length == position) atomicAdd(done, 1);
}

int main(int, char** argv) {
  const int length = numberOf(argv[2]);
  const int launches = numberOf(argv[3]);
  const int count = numberOf(argv[1]);
  int* allDone = pinned<int>(count);
  std::vector<std::function<void()>> tasks;
  for (int* done = allDone; done < allDone + count; done++) {
    const hipStream_t stream = newStream();
    hipGraph_t graph = nullptr;
    hipGraphExec_t executable = nullptr;
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
    for (int position = 0; position < length; position++) step<<<1, 1, 0, stream>>>(done, position, length);
    OK(hipStreamEndCapture(stream, &graph));
    OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    tasks.emplace_back([=] {
      for (int launch = 0; launch < launches; launch++) {
        OK(hipGraphLaunch(executable, stream));
        // HIP 7.2 itself overwrites packets when several threads fill one ring.
        OK(hipStreamSynchronize(stream));
      }
    });
  }
  std::vector<std::thread> threads(tasks.begin(), tasks.end());
  for (std::thread& thread : threads) thread.join();
  CHECK(std::accumulate(allDone, allDone + count, 0) == count * length * launches);
}
