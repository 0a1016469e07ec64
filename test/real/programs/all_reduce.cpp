// RCCL sums an array over two GPUs, with a thread for each.
#include <rccl/rccl.h>

#include <thread>

#include "compare.h"

int main() {
  constexpr int kGpus = 2;
  constexpr size_t kCount = 5000;
  ncclComm_t communicators[kGpus];
  REQUIRE(ncclCommInitAll(communicators, kGpus, nullptr));

  std::vector<float> inputs[kGpus], results[kGpus];
  std::vector<float> expected(kCount);
  for (std::vector<float>& input : inputs) {
    input = randomValues<float>(kCount);
    for (size_t i = 0; i < kCount; i++) expected[i] += input[i];
  }

  auto takePart = [&](int gpu) {
    hipStream_t stream = nullptr;
    REQUIRE(hipSetDevice(gpu));
    REQUIRE(hipStreamCreate(&stream));
    const DeviceArray<float> input(inputs[gpu]), sum(kCount);
    REQUIRE(ncclAllReduce(input.data(), sum.data(), kCount, ncclFloat, ncclSum, communicators[gpu], stream));
    REQUIRE(hipStreamSynchronize(stream));
    results[gpu] = sum.read();
  };
  std::thread other(takePart, 1);
  takePart(0);
  other.join();

  for (int gpu = 0; gpu < kGpus; gpu++) {
    printError("GPU " + std::to_string(gpu), results[gpu], expected);
    REQUIRE(ncclCommDestroy(communicators[gpu]));
  }
}
