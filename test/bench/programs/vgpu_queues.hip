// Prints what the virtual GPU's polling costs: a round trip, a launch after a pause, and idling.
#include <hip/hip_runtime.h>
#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <thread>
#include <vector>

#include "../../programs/check.h"

__global__ void nothing() {}

namespace {

template <class Work>
double medianMicroseconds(int rounds, useconds_t pause, Work work) {
  std::vector<double> times;
  for (int round = 0; round < rounds; round++) {
    if (pause) usleep(pause);
    const auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times[rounds / 2];
}

// The least that handing work to a sleeping thread and back can cost.
double threadRoundTrip(int rounds) {
  sem_t there, back;
  sem_init(&there, 0, 0);
  sem_init(&back, 0, 0);
  std::thread other([&] {
    for (int round = 0; round < rounds; round++) sem_wait(&there), sem_post(&back);
  });
  const double time = medianMicroseconds(rounds, 0, [&] { sem_post(&there), sem_wait(&back); });
  other.join();
  return time;
}

// Makes HIP open all its compute queues, and both copy engines.
void openQueues() {
  std::vector<char> host(4 << 20);
  void* device;
  OK(hipMalloc(&device, host.size()));
  OK(hipMemcpy(device, host.data(), host.size(), hipMemcpyHostToDevice));
  OK(hipMemcpy(host.data(), device, host.size(), hipMemcpyDeviceToHost));
  for (int i = 0; i < 4; i++) {
    hipStream_t stream;
    OK(hipStreamCreate(&stream));
    nothing<<<1, 1, 0, stream>>>();
    OK(hipStreamSynchronize(stream));
  }
}

double idlePercent() {
  constexpr int kSeconds = 2;
  const clock_t before = clock();
  sleep(kSeconds);
  return 100.0 * (clock() - before) / CLOCKS_PER_SEC / kSeconds;
}

}  // namespace

int main() {
  openQueues();
  auto launch = [] {
    nothing<<<1, 1>>>();
    OK(hipStreamSynchronize(nullptr));
  };
  printf("%f\n", threadRoundTrip(2000));
  printf("%f\n", medianMicroseconds(2000, 0, launch));
  printf("%f\n", medianMicroseconds(15, 50'000, launch));
  printf("%f\n", idlePercent());
}
