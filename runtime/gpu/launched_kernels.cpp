#include "gpu/launched_kernels.h"

#include <hipx/generated/api.hpp>
#include <map>
#include <set>

#include "common/guarded_memory.h"
#include "common/immortal.h"
#include "gpu/devices.h"
#include "gpu/streams.h"
#include "hooks/registry.h"
#include "hooks/registry_lock.h"

namespace hipx::gpu {
namespace {

using hooks::real;
using Executable = uint64_t;

// Guarded by the RegistryLock.
struct Known {
  std::map<std::pair<const void*, int>, const LaunchedKernel*> byFunctionAndDevice;
  std::map<uint32_t, const LaunchedKernel*> byId;
  std::map<std::string_view, std::atomic<uint64_t>> launchesByName;
  std::map<const void*, Executable> executables;  // of modules, and of their functions
  std::set<Executable> ofModules;
};

// HIP loads on the thread that asks, and does not say into which executable.
thread_local Executable lastFrozen = 0;

int noteFreeze(hipx_call* call, const hipx_site*) {
  lastFrozen = hooks::argumentsOf<api::hsa_executable_freeze>(call).executable.handle;
  return 0;
}

int beforeModuleLoad(hipx_call*, const hipx_site*) {
  lastFrozen = 0;
  return 0;
}

// Each of these functions has the module as its first parameter.
int afterModuleLoad(hipx_call* call, const hipx_site*) {
  if (hooks::resultOf<hipError_t>(*call) != hipSuccess) return 0;
  const hooks::RegistryLock lock;
  immortal<Known>().executables[*hooks::argumentsOf<api::hipModuleLoad>(call).module] = lastFrozen;
  immortal<Known>().ofModules.insert(lastFrozen);
  return 0;
}

int afterGetFunction(hipx_call* call, const hipx_site*) {
  if (hooks::resultOf<hipError_t>(*call) != hipSuccess) return 0;
  const auto& [function, module, name] = hooks::argumentsOf<api::hipModuleGetFunction>(call);
  const hooks::RegistryLock lock;
  auto& known = immortal<Known>();
  known.executables[*function] = known.executables[module];
  // The handle may have been that of a function which is gone.
  auto& cached = known.byFunctionAndDevice;
  cached.erase(cached.lower_bound({*function, INT32_MIN}), cached.upper_bound({*function, INT32_MAX}));
  return 0;
}

std::optional<Executable> executableOf(const void* function) {
  const hooks::RegistryLock lock;
  const auto& executables = immortal<Known>().executables;
  const auto found = executables.find(function);
  return found != executables.end() ? std::optional(found->second) : std::nullopt;
}

const char* nameOfHandle(const void* function) {
  // HIP trusts the handle here, though a launch may refuse it for another reason first.
  uint64_t word = 0;
  if (!readGuarded(&word, function, sizeof word)) return nullptr;
  return real<api::hipKernelNameRef>()(static_cast<hipFunction_t>(const_cast<void*>(function)));
}

const Kernel* load(const void* function, bool isHandle, int device) {
  const hooks::HiddenCalls hidden;
  const CurrentDevice current(device);
  learnHipOrdinals();
  const Device* gpu = deviceWithOrdinal(device);
  const std::optional<Executable> ofModule = executableOf(function);
  lastFrozen = 0;
  const char* name = nullptr;
  hipFuncAttributes attributes{};
  if (isHandle || ofModule) {
    name = nameOfHandle(function);
  } else if (real<api::hipFuncGetAttributes>()(&attributes, function) == hipSuccess) {
    name = real<api::hipKernelNameRefByPtr>()(function, nullptr);
  }
  if (name == nullptr || gpu == nullptr) return nullptr;

  const Executable likeliest = ofModule.value_or(lastFrozen);
  const auto isLikeliest = [&](hsa_executable_t each) { return each.handle == likeliest; };
  const auto isBuiltIn = [](hsa_executable_t each) {
    return immortal<Known>().ofModules.count(each.handle) == 0;
  };
  const Kernel* kernel = findKernel(name, gpu->agent, isLikeliest);
  if (kernel == nullptr) kernel = findKernel(name, gpu->agent, isBuiltIn);
  return kernel != nullptr ? kernel : findKernel(name, gpu->agent);
}

const LaunchedKernel* resolve(const void* function, bool isHandle, int device) {
  if (function == nullptr || device < 0) return nullptr;
  auto& known = immortal<Known>();
  {
    const hooks::RegistryLock lock;
    const auto found = known.byFunctionAndDevice.find({function, device});
    if (found != known.byFunctionAndDevice.end()) {
      const Kernel& kernel = found->second->kernel;
      if (kernelAt(kernel.object) == &kernel) return found->second;
    }
  }
  const Kernel* kernel = load(function, isHandle, device);
  if (kernel == nullptr) return nullptr;
  const hooks::RegistryLock lock;
  const LaunchedKernel*& record = known.byId[kernel->id];
  if (record == nullptr) {
    record = new LaunchedKernel{*kernel, known.launchesByName[kernel->mangledName], {*kernel, kernel->id}};
  }
  return known.byFunctionAndDevice[{function, device}] = record;
}

}  // namespace

void trackModules() {
  static std::atomic<bool> isTracking{false};
  if (isTracking.exchange(true)) return;
  const auto track = [](const char* functions, hooks::Callback enter, hooks::Callback exit) {
    hooks::addHook(hooks::findFunctions(functions), {enter, exit, nullptr, nullptr, hooks::Stage::Track});
  };
  track(api::hsa_executable_freeze::name, nullptr, noteFreeze);
  track("hipModuleLoad*", beforeModuleLoad, afterModuleLoad);
  track(api::hipModuleGetFunction::name, nullptr, afterGetFunction);
}

const LaunchedKernel* kernelOf(const Launch& launch, int device) {
  const bool isHandle = launch.function != nullptr;
  return resolve(isHandle ? launch.function : launch.hostFunction, isHandle, device);
}

const LaunchedKernel* kernelOfNode(void* function, int device) {
  const LaunchedKernel* kernel = resolve(function, false, device);
  return kernel != nullptr ? kernel : resolve(function, true, device);
}

}  // namespace hipx::gpu
