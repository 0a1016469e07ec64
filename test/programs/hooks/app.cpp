// An ordinary program, which makes the calls that its arguments name, in order, and prints what it gets.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <hsa/hsa.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <thread>
#include <vector>

#include "../vgpu/driver/cases.h"

namespace {

constexpr size_t kPage = 4096;
char** stepsLeft = nullptr;

long nextNumber() { return atol(*stepsLeft++); }

void say(const char* what, hipError_t result) { printf("%s %d\n", what, result); }

void allocate() {
  void* memory = nullptr;
  size_t size = 0;
  const hipError_t result = hipMalloc(&memory, nextNumber());
  if (result == hipSuccess) OK(hipMemPtrGetInfo(memory, &size));
  printf("malloc %d %zu\n", result, size);
}

void keepErrno() {
  errno = EDOM;
  (void)hipPeekAtLastError();
  printf("errno %d\n", errno);
}

void copy() {
  const auto twin = reinterpret_cast<decltype(&hipMemcpy)>(dlsym(RTLD_DEFAULT, "hipMemcpy_spt"));
  const int from[] = {1, 2, 3, 4};
  int to[4] = {};
  void* device = nullptr;
  OK(hipMalloc(&device, sizeof from));
  OK(hipMemcpy(device, from, sizeof from, hipMemcpyHostToDevice));
  OK(twin(to, device, sizeof to, hipMemcpyDeviceToHost));
  printf("copied %d %d %d %d\n", to[0], to[1], to[2], to[3]);
}

void properties() {
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  printf("properties %s %d\n", device.name, device.maxGridSize[1]);
}

// As a program that was built with HIP 5 calls it.
void oldProperties() {
  static hipDeviceProp_t device;
  OK(reinterpret_cast<int (*)(void*, int)>(dlsym(RTLD_DEFAULT, "hipGetDeviceProperties"))(&device, 0));
}

void memoryInfo() {
  size_t free = 0;
  size_t total = 0;
  OK(hipMemGetInfo(&free, &total));
  printf("total %zu\n", total);
}

void makeSignal() {
  hsa_signal_t signal;
  OK(hsa_init());
  const hsa_status_t status = hsa_signal_create(777, 0, nullptr, &signal);
  printf("signal %d %ld\n", status, status == HSA_STATUS_SUCCESS ? hsa_signal_load_relaxed(signal) : 0);
}

// Passes hipFree a page that can be written, before one that can be read, before one that is neither.
void freePages() {
  auto* pages = static_cast<char*>(mmap(nullptr, 3 * kPage, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  memset(pages, 'a', 2 * kPage);
  OK(mprotect(pages + kPage, kPage, PROT_READ));
  OK(mprotect(pages + 2 * kPage, kPage, PROT_NONE));
  (void)hipFree(pages);
  printf("pages %.4s\n", pages);
}

void forbidProcessMemoryCalls() {
  sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog filter{std::size(rules), rules};
  OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
  CHECK(process_vm_readv(getpid(), nullptr, 0, nullptr, 0, 0) == -1 && errno == EPERM);
}

// Each thread calls hipApiName(0), hipApiName(1) and so on, which needs no device.
void callFromThreads() {
  std::vector<std::thread> threads(nextNumber());
  const long calls = nextNumber();
  for (std::thread& thread : threads) {
    thread = std::thread([calls] {
      for (long call = 0; call < calls; call++) hipApiName(call);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

void waitForVersion() {
  const long wanted = nextNumber();
  for (int version = 0; (hipRuntimeGetVersion(&version) == hipSuccess && version == 1) != wanted;)
    usleep(1000);
  printf("forged %ld\n", wanted);
}

void loadModules() {
  hipModule_t module = nullptr;
  char path[] = "/no/first";
  say("load", hipModuleLoad(&module, path));
  strcpy(path, "/no/next");
  say("load", hipModuleLoad(&module, path));
}

void streamCallback() {
  const auto call = [](hipStream_t, hipError_t, void*) { hipApiName(42); };
  OK(hipStreamAddCallback(nullptr, call, nullptr, 0));
  OK(hipDeviceSynchronize());
}

}  // namespace

int main(int, char** argv) {
  const std::map<std::string, void (*)()> steps = {
      {"malloc", allocate},
      {"device", [] { say("device", hipSetDevice(static_cast<int>(nextNumber()))); }},
      {"peek", [] { say("peek", hipPeekAtLastError()); }},
      {"get", [] { say("get", hipGetLastError()); }},
      {"sync", [] { say("sync", hipDeviceSynchronize()); }},
      {"errno", keepErrno},
      {"copy", copy},
      {"properties", properties},
      {"old-properties", oldProperties},
      {"info", memoryInfo},
      {"signal", makeSignal},
      {"pages", freePages},
      {"seccomp", forbidProcessMemoryCalls},
      {"threads", callFromThreads},
      {"await-forged", waitForVersion},
      {"load", loadModules},
      {"callback", streamCallback},
      {"ids", [] { printf("ids %d %d\n", getpid(), gettid()); }},
      {"exec", [] { execv("/proc/self/exe", stepsLeft - 1); }},
      {"exit", [] { exit(static_cast<int>(nextNumber())); }},
  };
  setvbuf(stdout, nullptr, _IONBF, 0);
  for (stepsLeft = argv + 1; *stepsLeft != nullptr;) steps.at (*stepsLeft++)();
}
