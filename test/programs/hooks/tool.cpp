// A C++ tool for app.cpp. TOOL_CASE says what it does; the tests hold a TypeScript twin of each case.
#include <unistd.h>

#include <cerrno>
#include <hipx/hipx.hpp>
#include <stdexcept>

#include "../vgpu/driver/cases.h"

namespace {

using namespace hipx;

void change() {
  onEnter<api::hipMalloc>([](auto& args, auto& call) {
    if (args.size > 1 << 20) call.skip(hipErrorOutOfMemory);
    args.size += 4096;
  });
  onExit<api::hipMemGetInfo>([](auto& args) { *args.total = size_t{8} << 30; });
  onExit<api::hipDeviceSynchronize>([](auto&, auto& call) { call.result = hipErrorNotReady; });
  onEnter<api::hsa_signal_create>([](auto& args) { args.initial_value += args.initial_value == 777; });
}

void order() {
  for (const int number : {1, 2, 3}) {
    onExit<api::hipSetDevice>([number](auto&, auto& call) { printf("exit%d %d\n", number, call.skipped); });
    onEnter<api::hipSetDevice>([number](auto& args, auto& call) {
      printf("enter%d\n", number);
      if (args.deviceId == number) call.skip(hipErrorNotSupported);
    });
  }
}

// One tool among several, which each add a digit.
void digit() {
  onEnter<api::hipSetDevice>(
      [](auto& args) { printf("enter %d\n", args.deviceId = args.deviceId * 10 + 2); });
  onExit<api::hipSetDevice>([](auto&, auto& call) { printf("exit 2 %d\n", call.skipped); });
}

void identity() {
  struct Entered {
    uint64_t id;
  };
  onEnter("hipSetDevice", [](AnyCall& call) {
    printf("fresh %d\n", call.state<Entered>().id == 0);
    call.state<Entered>().id = call.id;
  });
  onExit("hipSetDevice", [](AnyCall& call) {
    printf("call %d %lu %d %d\n", call.state<Entered>().id == call.id, call.id, call.pid, call.thread);
  });
}

// Device 77 fails by a skip and 78 by a new result. The real failure of 79 is hidden.
void inject() {
  static int asked = 0;
  onEnter<api::hipSetDevice>([](auto& args, auto& call) {
    asked = args.deviceId;
    if (asked == 77) call.skip(hipErrorInvalidDevice);
    if (asked == 78) args.deviceId = 0;
  });
  onExit<api::hipSetDevice>([](auto&, auto& call) {
    if (asked == 78) call.result = hipErrorInvalidDevice;
    if (asked == 79) call.result = hipSuccess;
  });
}

void meddle() {
  const auto disturb = [](AnyCall&) {
    CHECK(hipGetDeviceCount(nullptr) == hipErrorInvalidValue);
    if (static bool clears; (clears = !clears)) (void)hipGetLastError();
    errno = ENOENT;
  };
  onEnter("hipSetDevice, hip*LastError", disturb);
  onExit("hipSetDevice, hip*LastError, hipDeviceSynchronize", disturb);
}

void throwing() {
  onEnter<api::hipMalloc>([](auto& args, auto& call) {  // throws on entry
    args.size *= 2;
    call.skip(hipErrorOutOfMemory);
    throw std::runtime_error("on entry");
  });
  onExit<api::hipMalloc>([](auto&, auto& call) {  // throws on exit
    call.result = hipErrorOutOfMemory;
    throw std::runtime_error("on exit");
  });
  onEnter<api::hipMalloc>([](auto& args) { args.size += 4096; });
}

void names() {
  onEnter<api::hipMemcpy>([](auto& args, auto& call) { printf("%s %zu\n", call.symbol, args.sizeBytes); });
  onEnter<api::hipGetDeviceProperties>([](auto&, auto& call) { printf("named %s\n", call.name); });
  onEnter("hipMemcpy*, hipMem?py, hipMemcpy", [](AnyCall& call) { printf("glob %s\n", call.name); });
}

void hidden() {
  onEnter<api::hipSetDevice>([](auto&) {
    void* memory = nullptr;
    printf("own %d\n", hipMalloc(&memory, 1 << 24));
  });
  onEnter("hip*, hsa_amd_memory_pool_allocate", [](AnyCall& call) { printf("saw %s\n", call.name); });
}

void relay() {
  static Handle first;
  first = onEnter<api::hipSetDevice>([](auto&) {
    puts("first");
    first.remove();
    first.remove();
    onEnter<api::hipSetDevice>([](auto&) { puts("second"); });
    onEnter<api::hipPeekAtLastError>([](auto&) { puts("other"); });
  });
  static Handle doomed;
  onEnter<api::hipSetDevice>([](auto&) { doomed.remove(); });
  doomed = onEnter<api::hipSetDevice>([](auto&) { puts("removed"); });
}

void start() {
  const std::map<std::string, void (*)()> cases = {
      {"change", change}, {"order", order},   {"digit", digit},       {"identity", identity},
      {"inject", inject}, {"meddle", meddle}, {"throwing", throwing}, {"names", names},
      {"hidden", hidden}, {"relay", relay},
  };
  cases.at(getenv("TOOL_CASE"))();
}

}  // namespace

HIPX_TOOL(start);
