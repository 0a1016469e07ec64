// Calls hipPeekAtLastError in a loop, with counters on entry and exit. Usage: MODE CALLS.
// Built with HOOKED it links libhipx_sdk and counts with hooks; without, it counts with HIP's own callback.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#ifdef HOOKED
#include <hipx/hipx.hpp>
#else
#include <hip/hip_runtime.h>
// After hip_runtime.h, whose types it uses.
#include <hip/amd_detail/hip_prof_str.h>
#endif

namespace {

uint64_t counters[2];

// The compiler must assume that a call through this may throw, and may change errno or anything else.
void (*volatile opaqueCount)(int) = [](int side) { counters[side]++; };

template <bool IsOpaque>
void count(int side) {
  if constexpr (IsOpaque) {
    opaqueCount(side);
  } else {
    counters[side]++;
  }
}

#ifdef HOOKED

template <bool IsOpaque>
void install() {
  hipx::onEnter<hipx::api::hipPeekAtLastError>([](auto&) { count<IsOpaque>(0); });
  hipx::onExit<hipx::api::hipPeekAtLastError>([](auto&) { count<IsOpaque>(1); });
}

#elif HIP_VERSION < 50400000

// HIP calls back only if an activity callback has given it a place for the arguments.
template <bool IsOpaque>
void install() {
  alignas(hip_api_data_t) static char place[sizeof(hip_api_data_t)];
  void* (*activity)() = []() -> void* {
    reinterpret_cast<hip_api_data_t*>(place)->phase = 0;
    return place;
  };
  void (*callback)(uint32_t, uint32_t, const hip_api_data_t*) = [](uint32_t, uint32_t, auto* call) {
    count<IsOpaque>(static_cast<int>(call->phase));
  };
  (void)hipRegisterActivityCallback(HIP_API_ID_hipPeekAtLastError, reinterpret_cast<void*>(activity),
                                    nullptr);
  (void)hipRegisterApiCallback(HIP_API_ID_hipPeekAtLastError, reinterpret_cast<void*>(callback), nullptr);
}

#else

struct TraceData {
  hip_api_data_t call;
  uint64_t enteredAt;
  uint64_t phaseData;
  void (*enter)();
  void (*exit)();
};

// HIP has one callback for all functions, which says whether to trace this one, and how.
template <bool IsOpaque>
void install() {
  using Callback = int (*)(uint32_t domain, uint32_t function, TraceData*);
  const Callback callback = [](uint32_t domain, uint32_t function, TraceData* data) {
    constexpr uint32_t kHipApiDomain = 3;
    if (domain != kHipApiDomain || function != HIP_API_ID_hipPeekAtLastError) return -1;
    data->enter = [] { count<IsOpaque>(0); };
    data->exit = [] { count<IsOpaque>(1); };
    return 0;
  };
  reinterpret_cast<void (*)(Callback)>(dlsym(RTLD_DEFAULT, "hipRegisterTracerCallback"))(callback);
}

#endif

}  // namespace

extern "C" __attribute__((noinline)) void callLoop(uint64_t calls) {
  for (uint64_t call = 0; call < calls; call++) (void)hipPeekAtLastError();
}

int main(int argc, char** argv) {
  if (argc != 3 || hipSetDevice(0) != hipSuccess) return 2;
  const std::string mode = argv[1];
  const uint64_t calls = strtoull(argv[2], nullptr, 10);
  if (mode == "inline") install<false>();
  if (mode == "opaque") install<true>();
  (void)hipPeekAtLastError();
  callLoop(calls);
  const uint64_t expected = mode == "none" ? 0 : calls + 1;
  if (counters[0] == expected && counters[1] == expected) return 0;
  fprintf(stderr, "counted %lu entries and %lu exits of %lu\n", counters[0], counters[1], expected);
  return 1;
}
