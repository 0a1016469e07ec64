// wasteful KERNELS: does what `hipx stats` should point out, beside things that only look like it.
#include <hip/hip_runtime.h>

#include <thread>
#include <vector>

#include "common.h"

using namespace std::chrono_literals;

__global__ void steady(int* total) { atomicAdd(total, 1); }
__global__ void late(int* total) { atomicAdd(total, 1); }

int main(int, char** argv) {
  constexpr size_t kBytes = 1 << 16;
  std::vector<char> pageable(kBytes);
  int *total = nullptr, *pinned = nullptr;
  hipStream_t one = nullptr, other = nullptr;
  OK(hipMalloc(&total, kBytes));
  OK(hipHostMalloc(&pinned, kBytes));
  OK(hipStreamCreate(&one));
  OK(hipStreamCreate(&other));

  const auto started = std::chrono::steady_clock::now();
  OK(hipMemcpy(total, pageable.data(), kBytes, hipMemcpyHostToDevice));
  OK(hipMemcpy(total, pinned, kBytes, hipMemcpyHostToDevice));
  for (int i = 0; i < 25; i++) OK(hipMemcpy(pinned, total, sizeof(int), hipMemcpyDeviceToHost));

  roctxRangePushA("loop");
  for (int i = 0; i < atoi(argv[1]); i++) steady<<<1 + i % 2, 64, 0, one>>>(total);
  roctxRangePop();
  OK(hipStreamSynchronize(one));
  OK(hipStreamSynchronize(other));
  OK(hipDeviceSynchronize());
  OK(hipDeviceSynchronize());     // needless
  OK(hipStreamSynchronize(one));  // needless
  std::thread([=] { steady<<<1, 64, 0, one>>>(total); }).join();
  OK(hipDeviceSynchronize());

  // No other gap can be as long, since all before this took less.
  const auto elapsed = std::chrono::steady_clock::now() - started;
  roctxRangePushA("pause");
  std::this_thread::sleep_for(elapsed);
  late<<<1, 64>>>(total);
  roctxRangePop();
  OK(hipDeviceSynchronize());
  return 0;
}
