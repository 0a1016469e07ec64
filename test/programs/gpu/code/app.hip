// Runs kernels over the numbers 0 to 127, whose sum is 8128, and prints the sum of the results.
#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include <csignal>
#include <numeric>
#include <vector>

#include "../../vgpu/driver/cases.h"
#include "kernels.hip"

namespace {

constexpr int kCount = 128;
char** arguments;

struct Numbers {
  Numbers() {
    std::vector<int> values(kCount);
    std::iota(values.begin(), values.end(), 0);
    OK(hipMalloc(&data, kCount * sizeof(int)));
    OK(hipMemcpy(data, values.data(), kCount * sizeof(int), hipMemcpyHostToDevice));
  }

  void print() const {
    std::vector<int> values(kCount);
    OK(hipDeviceSynchronize());
    OK(hipMemcpy(values.data(), data, kCount * sizeof(int), hipMemcpyDeviceToHost));
    printf("%d\n", std::accumulate(values.begin(), values.end(), 0));
    fflush(stdout);
  }

  int* data;
};

void launchScale(size_t dynamicLds = 0) {
  const Numbers numbers;
  scale<<<2, 64, dynamicLds>>>(numbers.data, kCount);
  numbers.print();
}

void once() { launchScale(); }

void thrice() {
  for (int i = 0; i < 3; i++) launchScale();
}

// Three launches that nothing tells apart but their order.
void inARow() {
  const Numbers numbers;
  for (int i = 0; i < 3; i++) scale<<<2, 64>>>(numbers.data, kCount);
  numbers.print();
}

void cooperative() {
  Numbers numbers;
  int count = kCount;
  int isSupported = 0;
  void* values[] = {&numbers.data, &count};
  OK(hipDeviceGetAttribute(&isSupported, hipDeviceAttributeCooperativeLaunch, 0));
  if (!isSupported) exit(77);
  OK(hipLaunchCooperativeKernel(reinterpret_cast<void*>(scale), 2, 64, values, 0, nullptr));
  numbers.print();
}

void withDynamicLds() { launchScale(std::stoul(arguments[2])); }

// Two launches of a graph that scales the numbers twice.
void graph() {
  const Numbers numbers;
  hipStream_t stream;
  hipGraph_t captured;
  hipGraphExec_t instance;
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int i = 0; i < 2; i++) scale<<<2, 64, 0, stream>>>(numbers.data, kCount);
  OK(hipStreamEndCapture(stream, &captured));
  OK(hipGraphInstantiate(&instance, captured, nullptr, nullptr, 0));
  for (int i = 0; i < 2; i++) {
    OK(hipGraphLaunch(instance, stream));
    OK(hipStreamSynchronize(stream));
    numbers.print();
  }
}

void templates() {
  const Numbers numbers;
  math::add<1><<<2, 64>>>(numbers.data);
  math::add<2><<<2, 64>>>(numbers.data);
  numbers.print();
}

void variable() {
  const int value = 10;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(bias), &value, sizeof value));
  launchScale();
}

void launchFrom(hipModule_t module, const char* name) {
  Numbers numbers;
  int count = kCount;
  void* values[] = {&numbers.data, &count};
  hipFunction_t function;
  OK(hipModuleGetFunction(&function, module, name));
  OK(hipModuleLaunchKernel(function, 2, 1, 1, 64, 1, 1, 0, nullptr, values, nullptr));
  numbers.print();
  OK(hipModuleUnload(module));
}

// Loads and unloads the file twice.
void module() {
  for (int i = 0; i < 2; i++) {
    hipModule_t loaded;
    OK(hipModuleLoad(&loaded, arguments[2]));
    launchFrom(loaded, "_Z5scalePii");
  }
}

// Later releases have hiprtc in a library of its own.
template <class... Arguments>
int rtc(const char* function, Arguments... values) {
  static void* library = dlsym(RTLD_DEFAULT, function) ? RTLD_DEFAULT : dlopen("libhiprtc.so", RTLD_NOW);
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, function))(values...);
}

void compiled() {
  const char* source = R"(extern "C" __global__ void compiled(int* data, int) { data[threadIdx.x] = 0; })";
  void* program;
  size_t size;
  OK(hipFree(nullptr));
  OK(rtc("hiprtcCreateProgram", &program, source, "source.hip", 0, nullptr, nullptr));
  OK(rtc("hiprtcCompileProgram", program, 0, nullptr));
  OK(rtc("hiprtcGetCodeSize", program, &size));
  std::vector<char> code(size);
  OK(rtc("hiprtcGetCode", program, code.data()));
  hipModule_t loaded;
  OK(hipModuleLoadData(&loaded, code.data()));
  launchFrom(loaded, "compiled");
}

void eachGpu() {
  int count;
  OK(hipGetDeviceCount(&count));
  for (int device = 0; device < count; device++) {
    OK(hipSetDevice(device));
    launchScale();
  }
}

void trap() {
  const Numbers numbers;
  trapping<<<1, 64>>>(numbers.data);
  numbers.print();
}

void crash() {
  launchScale();
  raise(SIGKILL);
}

}  // namespace

int main(int argc, char** argv) {
  arguments = argv;
  return runCase(argc, argv,
                 {{"once", once},
                  {"thrice", thrice},
                  {"in-a-row", inARow},
                  {"cooperative", cooperative},
                  {"dynamic-lds", withDynamicLds},
                  {"graph", graph},
                  {"templates", templates},
                  {"variable", variable},
                  {"module", module},
                  {"hiprtc", compiled},
                  {"each-gpu", eachGpu},
                  {"trap", trap},
                  {"crash", crash}});
}
