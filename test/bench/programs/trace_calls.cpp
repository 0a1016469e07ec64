// A loop of cheap HIP calls: trace_calls CALLS THREADS. Prints the nanoseconds that one takes.
#include <hip/hip_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

// Each has an output behind a pointer, and needs no GPU work. In one function, threads contend within HIP.
double nanosecondsPerCall(long calls, bool isFirstThread) {
  int value = 0;
  const auto call = [&] { return isFirstThread ? hipGetDevice(&value) : hipRuntimeGetVersion(&value); };
  if (call() != hipSuccess) exit(1);
  const auto start = std::chrono::steady_clock::now();
  for (long i = 0; i < calls; i++) (void)call();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() /
         static_cast<double>(calls);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 || hipInit(0) != hipSuccess) return 1;
  std::vector<double> times(strtol(argv[2], nullptr, 10));
  std::vector<std::thread> threads;
  const auto measure = [&](size_t index) {
    times[index] = nanosecondsPerCall(strtol(argv[1], nullptr, 10), index == 0);
  };
  for (size_t index = 1; index < times.size(); index++) threads.emplace_back(measure, index);
  measure(0);
  for (std::thread& thread : threads) thread.join();
  printf("%f\n", *std::max_element(times.begin(), times.end()));
}
