// chipStar cannot be asked for the name of a kernel, so hipx follows the calls that give each its name.
#include "chipstar/modules.h"

#include <algorithm>
#include <hipx/generated/api.hpp>
#include <map>

#include "chipstar/devices.h"
#include "chipstar/spirv.h"
#include "common/gaps.h"
#include "common/guarded.h"
#include "common/guarded_memory.h"
#include "gpu/calls/launched_kernels.h"
#include "gpu/calls/streams.h"
#include "gpu/elf/kernel_symbols.h"
#include "hooks/registry.h"

namespace hipx::chipstar {
namespace {

using gpu::KernelDescription;
using gpu::LaunchedKernel;

constexpr std::string_view kMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view kName = "hip-spir";  // how the name of chipStar's entry starts
constexpr uint64_t kMaxEntries = 4096;

// The entry of an offload bundle that chipStar takes, or nothing. The caller does not know the bundle's size.
std::string_view moduleIn(const void* bundle) {
  struct {
    char magic[kMagic.size()];
    uint64_t count;
  } header{};
  struct {
    uint64_t offset, size, nameSize;
    char name[kName.size()];
  } entry{};
  const auto* start = static_cast<const char*>(bundle);
  if (!readGuarded(&header, start, sizeof header) || std::string_view(header.magic, kMagic.size()) != kMagic)
    return {};
  const char* at = start + sizeof header;
  for (uint64_t left = std::min(header.count, kMaxEntries); left > 0; left--) {
    if (!readGuarded(&entry, at, sizeof entry)) break;
    if (std::string_view(entry.name, kName.size()) == kName) {
      char last = 0;
      const bool isThere = entry.size != 0 && readGuarded(&last, start + entry.offset + entry.size - 1, 1);
      return isThere ? std::string_view(start + entry.offset, entry.size) : std::string_view();
    }
    at += sizeof entry - sizeof entry.name + entry.nameSize;
  }
  return {};
}

const void* bundleOf(const void* fatBinary) {
  struct {
    uint32_t magic, version;
    const void* bundle;
  } wrapper{};
  return readGuarded(&wrapper, fatBinary, sizeof wrapper) ? wrapper.bundle : nullptr;
}

struct Module {
  std::string_view unread;  // until its first launch; most of a library's modules never have one
  std::map<std::string, KernelDescription> kernels;
  std::vector<const void*> functions;
  bool isRegistered = false;

  void read() {
    for (KernelDescription& kernel : kernelsIn(std::exchange(unread, {})))
      kernels.try_emplace(std::string(kernel.mangledName), std::move(kernel));
  }
};

// A host stub, or a handle.
struct Function {
  const void* module;
  std::string name;
  const LaunchedKernel* launched = nullptr;
};

struct Known {
  std::map<const void*, Module> modules;
  std::map<const void*, Function> functions;
  std::map<std::string, std::atomic<uint64_t>> launchesByName;
  uint32_t lastKernelId = 0;

  void addFunction(const void* function, const void* module, const char* name) {
    const auto found = modules.find(module);
    // Several modules may register the stub of one template instance. chipStar keeps to the first.
    if (found != modules.end() && functions.try_emplace(function, Function{module, name}).second)
      found->second.functions.push_back(function);
  }

  void forget(const void* module) {
    const auto gone = modules.extract(module);
    if (!gone) return;
    for (const void* function : gone.mapped().functions) functions.erase(function);
  }
};
Guarded<Known> allKnown;

int beforeRegistration(hipx_call* call, const hipx_site* site) {
  const auto& [fatBinary] = hooks::argumentsOf<api::__hipRegisterFatBinary>(call);
  announceModule(moduleIn(bundleOf(fatBinary)), site->function->name);
  return 0;
}

int afterRegistration(hipx_call* call, const hipx_site*) {
  const auto& [fatBinary] = hooks::argumentsOf<api::__hipRegisterFatBinary>(call);
  if (const void* handle = hooks::resultOf<const void*>(*call))
    allKnown.lock()->modules[handle] = {moduleIn(bundleOf(fatBinary)), {}, {}, true};
  return 0;
}

int noteStub(hipx_call* call, const hipx_site*) {
  const auto& args = hooks::argumentsOf<api::__hipRegisterFunction>(call);
  allKnown.lock()->addFunction(args.hostFunction, args.modules, args.deviceName);
  return 0;
}

// chipStar shuts down within the call that takes its last fat binary away.
int beforeUnregistration(hipx_call* call, const hipx_site*) {
  const void* handle = hooks::argumentsOf<api::__hipUnregisterFatBinary>(call).modules;
  const auto isLast = [&] {
    const auto known = allKnown.lock();
    return std::none_of(known->modules.begin(), known->modules.end(),
                        [&](const auto& each) { return each.second.isRegistered && each.first != handle; });
  };
  if (isLast()) endDeviceUse();
  allKnown.lock()->forget(handle);
  return 0;
}

// hipModuleLoadDataEx starts with the same arguments.
int beforeLoad(hipx_call* call, const hipx_site* site) {
  announceModule(moduleIn(hooks::argumentsOf<api::hipModuleLoadData>(call).image), site->function->name);
  return 0;
}

// It is read at once, as the program may free the image.
int afterLoad(hipx_call* call, const hipx_site*) {
  if (!gpu::succeeded(call)) return 0;
  const auto& [handle, image] = hooks::argumentsOf<api::hipModuleLoadData>(call);
  Module module{moduleIn(image), {}, {}};
  module.read();
  allKnown.lock()->modules.try_emplace(*handle, std::move(module));
  return 0;
}

int afterGetFunction(hipx_call* call, const hipx_site*) {
  const auto& [function, module, name] = hooks::argumentsOf<api::hipModuleGetFunction>(call);
  if (gpu::succeeded(call)) allKnown.lock()->addFunction(*function, module, name);
  return 0;
}

// Before the call, since afterwards another thread may be given the same handles.
int beforeUnload(hipx_call* call, const hipx_site*) {
  allKnown.lock()->forget(hooks::argumentsOf<api::hipModuleUnload>(call).module);
  return 0;
}

// This also has chipStar compile the stub's module, which would otherwise count as its first kernel's time.
uint32_t staticLdsOf(const void* stub) {
  const hooks::HiddenCalls hidden;
  hipFuncAttributes attributes{};
  const bool isKnown =
      stub != nullptr && hooks::real<api::hipFuncGetAttributes>()(&attributes, stub) == hipSuccess;
  return isKnown ? attributes.sharedSizeBytes : 0;
}

const LaunchedKernel* resolve(const void* handle, const void* stub) {
  const void* key = handle != nullptr ? handle : stub;
  gpu::Kernel kernel;
  {
    const auto known = allKnown.lock();
    const auto function = known->functions.find(key);
    if (function == known->functions.end()) return nullptr;
    if (function->second.launched != nullptr) return function->second.launched;
    Module& module = known->modules[function->second.module];
    module.read();
    const auto described = module.kernels.find(function->second.name);
    if (described == module.kernels.end()) return nullptr;
    static_cast<KernelDescription&>(kernel) = described->second;
  }
  kernel.name = gpu::demangleKernel(kernel.mangledName);
  kernel.ldsSize = staticLdsOf(stub);

  const auto known = allKnown.lock();
  const auto function = known->functions.find(key);
  if (function == known->functions.end()) return nullptr;
  if (function->second.launched != nullptr) return function->second.launched;
  kernel.id = ++known->lastKernelId;
  const auto& kept = *new gpu::Kernel(std::move(kernel));
  return function->second.launched = new LaunchedKernel{kept, known->launchesByName[kept.mangledName],
                                                        *new gpu::Signature(kept, kept.id)};
}

}  // namespace

void followModules() {
  using hooks::functionsNamed, hooks::track;
  track<beforeRegistration, afterRegistration>(functionsNamed(api::__hipRegisterFatBinary::name));
  track<nullptr, noteStub>(functionsNamed(api::__hipRegisterFunction::name));
  track<beforeUnregistration, nullptr>(functionsNamed(api::__hipUnregisterFatBinary::name));
  track<beforeLoad, afterLoad>(hooks::findFunctions("hipModuleLoadData*"));
  track<nullptr, afterGetFunction>(functionsNamed(api::hipModuleGetFunction::name));
  track<beforeUnload, nullptr>(functionsNamed(api::hipModuleUnload::name));
}

}  // namespace hipx::chipstar

const hipx::gpu::LaunchedKernel* hipx::gpu::kernelOf(const Launch& launch, int) {
  if (launch.function != nullptr && isCapturing(launch.stream)) {
    reportGap(HIPX_GAP_OPERATIONS,
              "chipStar may run a module's kernel at once on a stream that is capturing, and hipx does not "
              "follow it");
  }
  return chipstar::resolve(launch.function, launch.hostFunction);
}
