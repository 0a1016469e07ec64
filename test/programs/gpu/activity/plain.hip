// Knows nothing of hipx.
#include <thread>
#include <vector>

#include "kernels.h"

namespace {

int everyKind(char**) {
  constexpr size_t kBytes = 3 << 20;
  char* first = onDevice<char>(kBytes);
  char* second = onDevice<char>(kBytes);
  char* locked = pinned<char>(kBytes);
  std::vector<char> pageable(kBytes, 7);
  std::vector<char> other(kBytes);
  OK(hipMemcpy(first, pageable.data(), kBytes, hipMemcpyDefault));
  OK(hipMemcpy(second, first, 4096, hipMemcpyDefault));
  OK(hipMemset(second + 1, 9, 1001));
  OK(hipMemcpy(locked, second, 64, hipMemcpyDefault));
  OK(hipMemcpy(other.data(), pageable.data(), 128, hipMemcpyHostToHost));
  CHECK(locked[0] == 7 && locked[1] == 9 && other[127] == 7);
  CHECK(hipMemcpy(nullptr, first, 16, hipMemcpyDeviceToHost) != hipSuccess);
  empty<<<dim3(3, 2), dim3(8, 4), 256>>>();
  OK(hipDeviceSynchronize());
  return 0;
}

int betweenGpus(char**) {
  constexpr size_t kBytes = 3 << 20;
  char* first = onDevice<char>(kBytes);
  OK(hipSetDevice(1));
  char* second = onDevice<char>(kBytes);
  OK(hipMemcpyPeer(second, 1, first, 0, kBytes));
  OK(hipMemcpy(first, second, 4096, hipMemcpyDefault));
  OK(hipDeviceSynchronize());
  return 0;
}

int threeLargeLaunches(char**) {
  for (int i = 0; i < 3; i++) {
    empty<<<dim3(32, 32), dim3(32, 32)>>>();
    OK(hipDeviceSynchronize());
  }
  return 0;
}

// Returns with its kernels still in flight.
int twoKernels(char**) {
  launchWaves(3);
  increment<<<5, 64>>>(onDevice<int>());
  return 0;
}

__global__ void step(int* next, int position) {
  if (*next == position) *next = position + 1;
}

// Several times what a queue holds, behind a kernel that blocks it until the launches have long had to wait.
int deepBacklog(char**) {
  constexpr int kLaunches = 40000;
  int* flag = pinned<int>();
  int* next = pinned<int>();
  awaitFlag<<<1, 1>>>(flag);
  std::thread release([=] {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  });
  for (int i = 0; i < kLaunches; i++) step<<<1, 1>>>(next, i);
  OK(hipDeviceSynchronize());
  release.join();
  CHECK(*next == kLaunches);
  return 0;
}

int knownCounts(char** arguments) {
  hipModule_t module = nullptr;
  hipFunction_t kernel = nullptr;
  OK(hipModuleLoad(&module, arguments[0]));
  OK(hipModuleGetFunction(&kernel, module, "known"));
  void* none[] = {nullptr};
  OK(hipModuleLaunchKernel(kernel, 100, 1, 1, 64, 1, 1, 0, nullptr, none, nullptr));
  OK(hipDeviceSynchronize());
  return 0;
}

}  // namespace

int main(int, char** argv) {
  const Case cases[] = {{"every-kind", everyKind},
                        {"between-gpus", betweenGpus},
                        {"three-large-launches", threeLargeLaunches},
                        {"two-kernels", twoKernels},
                        {"deep-backlog", deepBacklog},
                        {"known-counts", knownCounts}};
  return RUN_CASE(cases, argv);
}
