#include "gpu/calls/configured_launch.h"

#include <pthread.h>

#include <hipx/generated/api.hpp>

#include "common/guarded_memory.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

// A launch can be configured while another's arguments are evaluated, but not every one reaches
// hipLaunchByPtr.
using Pending = std::vector<ConfiguredLaunch>;
constexpr size_t kMaxPending = 16;
constexpr size_t kMaxArgumentBytes = size_t{1} << 20;

Pending& pending() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* own) { delete static_cast<Pending*>(own); });
    return created;
  }();
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new Pending());
  return *static_cast<Pending*>(pthread_getspecific(key));
}

int noteConfiguration(hipx_call* call, const hipx_site*) {
  const auto& [grid, block, lds, stream] = hooks::argumentsOf<api::hipConfigureCall>(call);
  if (pending().size() == kMaxPending) pending().erase(pending().begin());
  pending().push_back(
      {{nullptr, nullptr, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, lds, stream}, {}});
  return 0;
}

int noteArgument(hipx_call* call, const hipx_site*) {
  const auto& [value, size, offset] = hooks::argumentsOf<api::hipSetupArgument>(call);
  if (pending().empty() || size > kMaxArgumentBytes || offset > kMaxArgumentBytes) return 0;
  std::string& arguments = pending().back().arguments;
  arguments.resize(std::max(arguments.size(), offset + size));
  readGuarded(&arguments[offset], value, size);
  return 0;
}

int noteLaunch(hipx_call*, const hipx_site*) {
  if (!pending().empty()) pending().pop_back();
  return 0;
}

}  // namespace

void trackConfiguredLaunches() {
  [[maybe_unused]] static const bool isTracking = [] {
    hooks::track<nullptr, noteConfiguration>({hooks::indexOf(api::hipConfigureCall::name)});
    hooks::track<nullptr, noteArgument>({hooks::indexOf(api::hipSetupArgument::name)});
    hooks::track<nullptr, noteLaunch>({hooks::indexOf(api::hipLaunchByPtr::name)});
    return true;
  }();
}

ConfiguredLaunch configuredLaunch() { return pending().empty() ? ConfiguredLaunch{} : pending().back(); }

void reconfigureLaunch(const ConfiguredLaunch& changed) {
  if (pending().empty()) return;
  pending().back() = changed;
  const hooks::HiddenCalls hidden;
  dim3 grid;
  dim3 block;
  size_t lds = 0;
  hipStream_t stream = nullptr;
  (void)hooks::real<api::__hipPopCallConfiguration>()(&grid, &block, &lds, &stream);
  const Launch& launch = changed.launch;
  (void)hooks::real<api::hipConfigureCall>()({launch.grid[0], launch.grid[1], launch.grid[2]},
                                             {launch.block[0], launch.block[1], launch.block[2]},
                                             launch.dynamicLds, launch.stream);
  (void)hooks::real<api::hipSetupArgument>()(changed.arguments.data(), changed.arguments.size(), 0);
}

}  // namespace hipx::gpu
