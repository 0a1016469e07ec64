#include "gpu/calls/launched_kernels.h"

#include <hipx/generated/api.hpp>
#include <map>
#include <set>

#include "attach/loaded_object.h"
#include "common/guarded.h"
#include "common/guarded_memory.h"
#include "gpu/devices/devices.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;
using Executable = uint64_t;

enum class FunctionKind { HostStub, Handle, Either };

// From HIP 7 on, what hipLaunchKernel does not know as a host stub it takes for a handle.
constexpr bool kStubMayBeHandle = HIP_VERSION_MAJOR >= 7;

// Or a library, which is a module that is loaded when it is first asked about.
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

  void forgetModules() {
    byFunctionAndDevice.clear();
    modules.clear();
    executables.clear();
    ofModules.clear();
  }

  void addFunction(const void* function, const void* module) {
    forget(function);  // the handle may have been that of a function which is gone
    executables[function] = modules[module].executable;
    modules[module].functions.insert(function);
  }
};
Guarded<Known> knownKernels;

// HIP loads on the thread that asks, and does not say into which executable.
thread_local Executable lastFrozen = 0;

int noteFreeze(hipx_call* call, const hipx_site*) {
  lastFrozen = hooks::argumentsOf<api::hsa_executable_freeze>(call).executable.handle;
  return 0;
}

int beforePossibleLoad(hipx_call*, const hipx_site*) {
  lastFrozen = 0;
  return 0;
}

// Older headers lack the functions of libraries, so their arguments are read by position.
template <class Value = const void*>
Value argumentAt(hipx_call* call, size_t position) {
  return *reinterpret_cast<Value*>(hooks::argumentsOf(call) + position * sizeof(void*));
}

void noteLoadOf(const void* module) {
  if (lastFrozen == 0) return;
  const auto known = knownKernels.lock();
  known->modules[module].executable = lastFrozen;
  known->ofModules.insert(lastFrozen);
}

// (&module, ...)
int afterModuleLoad(hipx_call* call, const hipx_site*) {
  if (succeeded(call)) noteLoadOf(*argumentAt<const void**>(call, 0));
  return 0;
}

// (&count, library)
int afterCountKernels(hipx_call* call, const hipx_site*) {
  noteLoadOf(argumentAt(call, 1));
  return 0;
}

// (&function, module, name)
int afterGetFunction(hipx_call* call, const hipx_site*) {
  noteLoadOf(argumentAt(call, 1));
  if (succeeded(call))
    knownKernels.lock()->addFunction(*argumentAt<const void**>(call, 0), argumentAt(call, 1));
  return 0;
}

// (kernels, room, library). It does not say how many it has given.
int afterEnumerateKernels(hipx_call* call, const hipx_site*) {
  const void* library = argumentAt(call, 2);
  noteLoadOf(library);
  const hooks::HiddenCalls hidden;
  auto* countKernels = reinterpret_cast<hipError_t (*)(unsigned*, const void*)>(
      attach::realFunction(hooks::indexOf("hipLibraryGetKernelCount")));
  unsigned count = 0;
  if (!succeeded(call) || countKernels(&count, library) != hipSuccess) return 0;
  for (unsigned i = 0; i < std::min(count, argumentAt<unsigned>(call, 1)); i++)
    knownKernels.lock()->addFunction(argumentAt<const void**>(call, 0)[i], library);
  return 0;
}

// (&function, stub)
int afterGetFunctionOfStub(hipx_call* call, const hipx_site*) {
  if (!succeeded(call)) return 0;
  const auto known = knownKernels.lock();
  Executable& executable = known->executables[*argumentAt<const void**>(call, 0)];
  if (lastFrozen != 0) executable = lastFrozen;
  return 0;
}

// Before the call, since afterwards another thread may be given the same handles.
int beforeModuleUnload(hipx_call* call, const hipx_site*) {
  const auto known = knownKernels.lock();
  const auto unloaded = known->modules.extract(argumentAt(call, 0));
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

// A handle that was made before hipx followed them is on the heap, where no host function is.
bool mayBeUnseenHandle(const void* function) {
  return kStubMayBeHandle && !attach::LoadedObject::containing(function);
}

// Later releases of HIP take one lock to load for a launch and another to load for hipFuncGetAttributes. With
// that call, another thread could launch a kernel of a code object that is only half loaded.
bool loadCodeOf(const void* hostStub) {
#if HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR >= 602
  hipFunction_t handle = nullptr;
  if (const auto loadAsLaunchDoes = real<api::hipGetFuncBySymbol>())
    return loadAsLaunchDoes(&handle, hostStub) == hipSuccess;
#endif
  hipFuncAttributes attributes{};
  return real<api::hipFuncGetAttributes>()(&attributes, hostStub) == hipSuccess;
}

const Kernel* load(const void* function, FunctionKind kind, int device) {
  const hooks::HiddenCalls hidden;
  const CurrentDevice current(device);
  learnHipOrdinals();
  const Device* gpu = deviceWithOrdinal(device);
  const std::optional<Executable> ofModule = executableOf(function);
  lastFrozen = 0;
  const char* name = nullptr;
  if (kind == FunctionKind::Handle || ofModule) {
    name = nameOfHandle(function);
  } else if (loadCodeOf(function)) {
    name = real<api::hipKernelNameRefByPtr>()(function, nullptr);
  }
  if (name == nullptr && (kind == FunctionKind::Either || mayBeUnseenHandle(function)))
    name = nameOfHandle(function);
  if (name == nullptr || gpu == nullptr) return nullptr;

  const Executable likeliest = ofModule.value_or(lastFrozen);
  const auto isLikeliest = [&](hsa_executable_t each) { return each.handle == likeliest; };
  const auto isBuiltIn = [](hsa_executable_t each) {
    return knownKernels.lock()->ofModules.count(each.handle) == 0;
  };
  const Kernel* kernel = findKernel(name, gpu->agent, isLikeliest);
  if (kernel != nullptr) return kernel;
  kernel = findKernel(name, gpu->agent, isBuiltIn);
  if (kernel == nullptr) return findKernel(name, gpu->agent);
  const auto isAnother = [&](hsa_executable_t each) { return each.handle != kernel->executable.handle; };
  if (kind == FunctionKind::Handle && !ofModule && findKernel(name, gpu->agent, isAnother) != nullptr) {
    reportGap(
        HIPX_GAP_OPERATIONS,
        "several modules from before hipx looked have a kernel %.200s, and it takes the latest's parameters",
        name);
  }
  return kernel;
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
    using hooks::functionsNamed, hooks::track;
    track<beforePossibleLoad, afterModuleLoad>(hooks::findFunctions("hipModuleLoad*"));
    for (const char* name : {"hipLibraryLoadData", "hipLibraryLoadFromFile"})
      track<beforePossibleLoad, afterModuleLoad>(functionsNamed(name));
    for (const char* name : {"hipModuleGetFunction", "hipLibraryGetKernel"})
      track<beforePossibleLoad, afterGetFunction>(functionsNamed(name));
    track<beforePossibleLoad, afterCountKernels>(functionsNamed("hipLibraryGetKernelCount"));
    track<beforePossibleLoad, afterEnumerateKernels>(functionsNamed("hipLibraryEnumerateKernels"));
    track<beforePossibleLoad, afterGetFunctionOfStub>(functionsNamed("hipGetFuncBySymbol"));
    for (const char* name : {"hipModuleUnload", "hipLibraryUnload"})
      track<beforeModuleUnload, nullptr>(functionsNamed(name));
    hooks::aroundRest([] { knownKernels.lock()->forgetModules(); });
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
