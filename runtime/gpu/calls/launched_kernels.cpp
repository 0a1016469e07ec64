#include "gpu/calls/launched_kernels.h"

#include <hipx/generated/api.hpp>
#include <map>
#include <set>

#include "common/guarded.h"
#include "common/guarded_memory.h"
#include "gpu/calls/streams.h"
#include "gpu/devices/devices.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;
using Executable = uint64_t;

enum class FunctionKind { HostStub, Handle, Either };

struct Module {
  Executable executable = 0;
  std::set<const void*> functions;
};

struct Known {
  std::map<std::pair<const void*, int>, const LaunchedKernel*> byFunctionAndDevice;
  std::map<uint32_t, const LaunchedKernel*> byId;
  std::map<std::string_view, std::atomic<uint64_t>> launchesByName;
  std::map<const void*, Module> modules;
  std::map<const void*, Executable> executables;  // of the modules' functions
  std::set<Executable> ofModules;

  void forget(const void* function) {
    executables.erase(function);
    byFunctionAndDevice.erase(byFunctionAndDevice.lower_bound({function, INT32_MIN}),
                              byFunctionAndDevice.upper_bound({function, INT32_MAX}));
  }
};
Guarded<Known> knownKernels;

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
  const auto known = knownKernels.lock();
  known->modules[*hooks::argumentsOf<api::hipModuleLoad>(call).module] = {lastFrozen, {}};
  known->ofModules.insert(lastFrozen);
  return 0;
}

int afterGetFunction(hipx_call* call, const hipx_site*) {
  if (hooks::resultOf<hipError_t>(*call) != hipSuccess) return 0;
  const auto& [function, module, name] = hooks::argumentsOf<api::hipModuleGetFunction>(call);
  const auto known = knownKernels.lock();
  known->forget(*function);  // the handle may have been that of a function which is gone
  known->executables[*function] = known->modules[module].executable;
  known->modules[module].functions.insert(*function);
  return 0;
}

// Before the call, since afterwards another thread may be given the same handles.
int beforeModuleUnload(hipx_call* call, const hipx_site*) {
  const auto& [module] = hooks::argumentsOf<api::hipModuleUnload>(call);
  const auto known = knownKernels.lock();
  const auto unloaded = known->modules.extract(module);
  if (!unloaded) return 0;
  known->ofModules.erase(unloaded.mapped().executable);
  for (const void* function : unloaded.mapped().functions) known->forget(function);
  return 0;
}

std::optional<Executable> executableOf(const void* function) {
  const auto known = knownKernels.lock();
  const auto found = known->executables.find(function);
  return found != known->executables.end() ? std::optional(found->second) : std::nullopt;
}

const char* nameOfHandle(const void* function) {
  // HIP trusts the handle here, though a launch may refuse it for another reason first.
  uint64_t word = 0;
  if (!readGuarded(&word, function, sizeof word)) return nullptr;
  return real<api::hipKernelNameRef>()(static_cast<hipFunction_t>(const_cast<void*>(function)));
}

const Kernel* load(const void* function, FunctionKind kind, int device) {
  const hooks::HiddenCalls hidden;
  const CurrentDevice current(device);
  learnHipOrdinals();
  const Device* gpu = deviceWithOrdinal(device);
  const std::optional<Executable> ofModule = executableOf(function);
  lastFrozen = 0;
  const char* name = nullptr;
  hipFuncAttributes attributes{};
  if (kind == FunctionKind::Handle || ofModule) {
    name = nameOfHandle(function);
  } else if (real<api::hipFuncGetAttributes>()(&attributes, function) == hipSuccess) {
    name = real<api::hipKernelNameRefByPtr>()(function, nullptr);
  } else if (kind == FunctionKind::Either) {
    name = nameOfHandle(function);
  }
  if (name == nullptr || gpu == nullptr) return nullptr;

  const Executable likeliest = ofModule.value_or(lastFrozen);
  const auto isLikeliest = [&](hsa_executable_t each) { return each.handle == likeliest; };
  const auto isBuiltIn = [](hsa_executable_t each) {
    return knownKernels.lock()->ofModules.count(each.handle) == 0;
  };
  const Kernel* kernel = findKernel(name, gpu->agent, isLikeliest);
  if (kernel == nullptr) kernel = findKernel(name, gpu->agent, isBuiltIn);
  return kernel != nullptr ? kernel : findKernel(name, gpu->agent);
}

const LaunchedKernel* resolve(const void* function, FunctionKind kind, int device) {
  if (function == nullptr || device < 0) return nullptr;
  const LaunchedKernel* earlier = knownKernels.lock()->byFunctionAndDevice[{function, device}];
  if (earlier != nullptr && kernelAt(earlier->kernel.object) == &earlier->kernel) return earlier;
  const Kernel* kernel = load(function, kind, device);
  if (kernel == nullptr) return nullptr;
  const Signature& signature = signatureOf(*kernel);
  const auto known = knownKernels.lock();
  const LaunchedKernel*& record = known->byId[kernel->id];
  if (record == nullptr) {
    record = new LaunchedKernel{*kernel, known->launchesByName[kernel->mangledName], signature};
  }
  return known->byFunctionAndDevice[{function, device}] = record;
}

}  // namespace

void trackModules() {
  [[maybe_unused]] static const bool isTracking = [] {
    hooks::track<nullptr, noteFreeze>({hooks::indexOf(api::hsa_executable_freeze::name)});
    hooks::track<beforeModuleLoad, afterModuleLoad>(hooks::findFunctions("hipModuleLoad*"));
    hooks::track<nullptr, afterGetFunction>({hooks::indexOf(api::hipModuleGetFunction::name)});
    hooks::track<beforeModuleUnload, nullptr>({hooks::indexOf(api::hipModuleUnload::name)});
    return true;
  }();
}

const LaunchedKernel* kernelOf(const Launch& launch, int device) {
  return launch.function != nullptr ? resolve(launch.function, FunctionKind::Handle, device)
                                    : resolve(launch.hostFunction, FunctionKind::HostStub, device);
}

const LaunchedKernel* kernelOfNode(void* function, int device) {
  return resolve(function, FunctionKind::Either, device);
}

}  // namespace hipx::gpu
