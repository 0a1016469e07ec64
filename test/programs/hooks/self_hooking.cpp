// A program that links libhipx_sdk and checks what only C++ can do.
#include <unistd.h>

#include <atomic>
#include <hipx/hipx.hpp>
#include <memory>
#include <thread>
#include <vector>

#include "../vgpu/driver/cases.h"

namespace {

using namespace hipx;

int version() {
  int value = 0;
  OK(hipRuntimeGetVersion(&value));
  return value;
}

void replacementsStack() {
  const int real = version();
  static Original<hipError_t(int*)> inner;
  static Original<hipError_t(int*)> outer;
  replace<api::hipRuntimeGetVersion>(
      [](int* value) {
        OK(inner(value));
        *value += 1;
        return hipSuccess;
      },
      inner);
  replace<api::hipRuntimeGetVersion>(
      [](int* value) {
        OK(outer(value));
        *value *= 2;
        return hipSuccess;
      },
      outer);
  CHECK(version() == (real + 1) * 2);
  const Handle hook = onExit<api::hipRuntimeGetVersion>([](auto& args) { *args.runtimeVersion += 5; });
  CHECK(version() == (real + 1) * 2 + 5);
  inner.remove();
  CHECK(version() == real * 2 + 5);
  hook.remove();
  outer.remove();
  CHECK(version() == real);

  const auto init = replace<api::hsa_init>([] { return HSA_STATUS_ERROR; });
  CHECK(hsa_init() == HSA_STATUS_ERROR && init() == HSA_STATUS_SUCCESS);
}

// Threads call without a pause, while this one adds hooks and frees what they use as soon as they are
// removed.
template <class Api, class Call>
void removeUnderFire(Call call) {
  std::atomic<bool> isOver{false};
  std::vector<std::thread> threads(3);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      while (!isOver) call(), std::this_thread::yield();
    });
  }
  for (int round = 0; round < 50; round++) {
    std::atomic<int> inside{0};
    std::atomic<bool> hasRun{false};
    const auto token = std::make_shared<std::atomic<bool>>(true);
    const auto hook = [&, token](auto&) {
      inside++;
      hasRun = true;
      usleep(50);
      CHECK(*token);
      inside--;
    };
    const long holders = token.use_count();
    const Handle handle = round % 2 == 0 ? onEnter<Api>(hook) : onExit<Api>(hook);
    while (!hasRun) usleep(50);
    handle.remove();
    *token = false;
    CHECK(inside == 0 && token.use_count() == holders);
  }
  isOver = true;
  for (std::thread& thread : threads) thread.join();
}

void removalIsSafe() {
  OK(hipSetDevice(0));
  removeUnderFire<api::hipPeekAtLastError>([] { (void)hipPeekAtLastError(); });
  removeUnderFire<api::hsa_status_string>([] {
    const char* text = nullptr;
    OK(hsa_status_string(HSA_STATUS_SUCCESS, &text));
  });
}

// Each waits until both hooks run, and then removes the other.
void hooksRemoveEachOther() {
  static std::atomic<int> arrived{0};
  static Handle handles[2];
  const auto removing = [](int other) {
    return [other](auto&) {
      for (arrived++; arrived < 2;) usleep(100);
      handles[other].remove();
    };
  };
  OK(hipSetDevice(0));
  handles[0] = onEnter<api::hipRuntimeGetVersion>(removing(1));
  handles[1] = onEnter<api::hipPeekAtLastError>(removing(0));
  std::thread thread(version);
  OK(hipPeekAtLastError());
  thread.join();
  version();
  OK(hipPeekAtLastError());
  CHECK(arrived == 2);
}

// As a tool would see it that was compiled with other headers.
struct OtherLayout : api::hipRuntimeGetVersion {
  static constexpr uint64_t layoutHash = api::hipRuntimeGetVersion::layoutHash + 1;
};

void mismatchIsRefused() {
  const auto token = std::make_shared<int>();
  CHECK(!onEnter<OtherLayout>([token](auto&) { CHECK(false); }));
  CHECK(!replace<OtherLayout>([](int*) { return hipErrorUnknown; }));
  CHECK(!onExit("hipMaloc", [token](AnyCall&) {}));
  CHECK(token.use_count() == 1 && version() > 0);
}

void shortStructsAreRefused() {
  hipx_hook hook{};
  hook.size = sizeof hook - 1;
  hook.functions = "hipMalloc";
  CHECK(hipx_add_hook(&hook) == 0 && hipx_add_hook(nullptr) == 0);
  const hipx_listener listener{};
  for (const auto subscribe :
       {hipx_on_activity, hipx_on_alloc, hipx_on_alloc_request, hipx_on_code_object, hipx_on_copy,
        hipx_on_device_ready, hipx_on_fill, hipx_on_free, hipx_on_launch, hipx_on_packet, hipx_on_shutdown}) {
    CHECK(subscribe(&listener) == 0);
  }
  const hipx_tracer tracer{};
  CHECK(hipx_start_tracer(&tracer) == 0);
}

// HIP calls HSA between the hooks of its own function.
void nestedCallsKeepTheirState() {
  static int inner = 0;
  OK(hipSetDevice(0));
  onEnter("hipMalloc, hsa_amd_memory_pool_allocate", [](AnyCall& call) {
    CHECK(call.state<uint64_t>() == 0);
    call.state<uint64_t>() = call.id;
  });
  onExit("hipMalloc, hsa_amd_memory_pool_allocate", [](AnyCall& call) {
    CHECK(call.state<uint64_t>() == call.id);
    const auto* args = call.argsOf<api::hipMalloc>();
    CHECK(args == nullptr || args->size == 1 << 24);
    inner += args == nullptr;
  });
  void* memory = nullptr;
  OK(hipMalloc(&memory, 1 << 24));
  CHECK(inner > 0);
}

}  // namespace

int main(int argc, char** argv) {
  return runCase(argc, argv,
                 {{"replace", replacementsStack},
                  {"remove", removalIsSafe},
                  {"remove-each-other", hooksRemoveEachOther},
                  {"mismatch", mismatchIsRefused},
                  {"short-structs", shortStructsAreRefused},
                  {"nested", nestedCallsKeepTheirState}});
}
