// The loops of operations.bench.ts.
#include <hip/hip_runtime.h>
#include <hipx/abi/device_memory.h>
#include <hipx/abi/operations.h>

#include <cstdlib>
#include <hipx/hooks.hpp>
#include <string>
#include <utility>

__global__ void idle(int*) {}

namespace {

constexpr uintptr_t kBase = uintptr_t{1} << 40;
constexpr uintptr_t kSpacing = 256;

// Stands beneath hipx's tracking, as a million real allocations would take minutes under callgrind.
hipError_t handOutAddress(void** pointer, size_t) {
  static uintptr_t next = kBase;
  *pointer = reinterpret_cast<void*>(std::exchange(next, next + kSpacing));
  return hipSuccess;
}

}  // namespace

extern "C" __attribute__((noinline)) size_t lookUpLoop(size_t live, size_t count) {
  size_t found = 0;
  for (size_t i = 0; i < count; i++) {
    hipx_allocation allocation;
    hipx_allocation_at(kBase + i * 7919 % live * kSpacing + 5, &allocation);
    found += allocation.id != 0;
  }
  return found;
}

extern "C" __attribute__((noinline)) void launchLoop(size_t count) {
  for (size_t i = 0; i < count; i++) idle<<<1, 1>>>(nullptr);
}

int main(int, char** argv) {
  const size_t count = std::strtoul(argv[2], nullptr, 10);
  if (std::string(argv[1]) == "launch") {
    idle<<<1, 1>>>(nullptr);
    launchLoop(count);
    return hipDeviceSynchronize() == hipSuccess ? 0 : 1;
  }
  const hipx_listener listener{sizeof listener, [](void*, void*) {}, nullptr, nullptr, nullptr, {}};
  hipx_on_free(&listener);
  hipx::replace<hipx::api::hipMalloc>(handOutAddress);
  const size_t live = std::strtoul(argv[1], nullptr, 10);
  void* pointer = nullptr;
  for (size_t i = 0; i < live; i++) (void)hipMalloc(&pointer, kSpacing);
  return lookUpLoop(live, count) == count ? 0 : 1;
}
