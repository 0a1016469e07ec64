// The ways of using chipStar that hipx follows by means of their own. The first argument names one.
#include <hip/hip_runtime.h>

#include <chrono>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include "../check.h"

extern "C" __global__ void add(int* counter, char small, long large) { *counter += small + large; }

extern "C" __global__ void spin(unsigned* state, int rounds) {
  for (int i = 0; i < rounds; i++) *state = *static_cast<volatile unsigned*>(state) * 1664525 + 1;
}

extern "C" __global__ void awaitHost(int* flag) {
  while (*static_cast<volatile int*>(flag) == 0) continue;
}

namespace {

int* newCounter() {
  int* counter;
  const int zero = 0;
  OK(hipMalloc(&counter, sizeof zero));
  OK(hipMemcpy(counter, &zero, sizeof zero, hipMemcpyHostToDevice));
  return counter;
}

int valueOf(const int* counter) {
  int value = 0;
  OK(hipDeviceSynchronize());
  OK(hipMemcpy(&value, counter, sizeof value, hipMemcpyDeviceToHost));
  return value;
}

void threads(int launches) {
  std::vector<int*> counters(4);
  std::vector<std::thread> all;
  for (int*& counter : counters) counter = newCounter();
  for (int* counter : counters) {
    all.emplace_back([=] {
      hipStream_t stream;
      OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
      for (int i = 0; i < launches; i++) add<<<1, 1, 0, stream>>>(counter, 1, 0);
      OK(hipStreamSynchronize(stream));
      OK(hipStreamDestroy(stream));
    });
  }
  for (std::thread& thread : all) thread.join();
  for (const int* counter : counters) printf("%d\n", valueOf(counter));
}

void modules(const char* bundle) {
  int* counter = newCounter();
  for (int round = 0; round < 2; round++) {
    std::ifstream file(bundle, std::ios::binary);
    const std::string image(std::istreambuf_iterator<char>(file), {});
    hipModule_t module;
    hipFunction_t function;
    OK(hipModuleLoadData(&module, image.data()));
    OK(hipModuleGetFunction(&function, module, "add"));
    struct {
      int* counter;
      char small;
      long large;
    } arguments{counter, 1, 10};
    size_t size = sizeof arguments;
    void* each[] = {&arguments.counter, &arguments.small, &arguments.large};
    void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &arguments, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     HIP_LAUNCH_PARAM_END};
    OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, round == 0 ? each : nullptr,
                             round == 0 ? nullptr : extra));
    printf("%d\n", valueOf(counter));
    OK(hipModuleUnload(module));
  }
}

void graph() {
  int* counter = newCounter();
  hipStream_t stream;
  hipGraph_t captured;
  hipGraphExec_t executable;
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  add<<<1, 1, 0, stream>>>(counter, 1, 0);
  OK(hipStreamEndCapture(stream, &captured));
  OK(hipGraphInstantiate(&executable, captured, nullptr, nullptr, 0));
  OK(hipGraphLaunch(executable, stream));
  printf("%d\n", valueOf(counter));
  OK(hipStreamDestroy(stream));
}

// Prints how many nanoseconds the host saw a kernel take, and leaves a last one running at exit.
void timed() {
  auto* state = reinterpret_cast<unsigned*>(newCounter());
  spin<<<1, 1>>>(state, 1);
  OK(hipDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  spin<<<1, 1>>>(state, 100'000'000);
  OK(hipDeviceSynchronize());
  printf("%ld\n", std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
  spin<<<1, 1>>>(state, 50'000'000);
}

void waitsForHost() {
  int* flag;
  OK(hipHostMalloc(&flag, sizeof *flag));
  *flag = 0;
  awaitHost<<<1, 1>>>(flag);
  *static_cast<volatile int*>(flag) = 1;
  OK(hipDeviceSynchronize());
}

void errors() {
  void* memory = nullptr;
  printf("%s\n", hipGetErrorName(hipMalloc(&memory, 1234)));
  printf("%s\n", hipGetErrorName(hipGetLastError()));
  printf("%s\n", hipGetErrorName(hipGetLastError()));
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc > 1);
  const std::string name = argv[1];
  if (name == "threads") threads(std::stoi(argv[2]));
  if (name == "modules") modules(argv[2]);
  if (name == "graph") graph();
  if (name == "timed") timed();
  if (name == "waits-for-host") waitsForHost();
  if (name == "errors") errors();
}
