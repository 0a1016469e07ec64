#include "gpu/kernels/kernels.h"

#include <atomic>
#include <deque>
#include <list>
#include <map>

#include "common/guarded.h"
#include "gpu/devices/lifecycle.h"
#include "gpu/elf/kernel_table.h"

namespace hipx::gpu {
namespace {

// Loading costs one of these, however many kernels there are. Nothing is read until one is asked for.
struct Module {
  LoadedCode code;
  uint32_t id;
  std::optional<elf::KernelTable> parsed = {};
  std::unordered_map<uint64_t, const Kernel*> kernels = {};

  elf::KernelTable& table() {
    if (!parsed) parsed.emplace(elf::Image(code.image, elf::Image::Layout::Loaded));
    return *parsed;
  }
};

struct Loaded {
  std::list<Module> modules;  // the latest first
  std::map<uint64_t, Module*, std::greater<>> byBase;
  std::deque<Kernel> records;
};
Guarded<Loaded> allLoaded;

constexpr unsigned kCacheBits = 12;
std::atomic<const Kernel*> cache[1 << kCacheBits];

std::atomic<const Kernel*>& cacheEntryFor(uint64_t object) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return cache[(object >> 6) * kGoldenRatio >> (64 - kCacheBits)];
}

const Kernel* recordOf(Loaded& loaded, Module& module, const elf::KernelTable::Entry* entry) {
  if (entry == nullptr) return nullptr;
  const Kernel*& record = module.kernels[entry->address];
  if (record != nullptr) return record;
  Kernel* kernel = &loaded.records.emplace_back(Kernel{module.table().describe(*entry)});
  kernel->id = loaded.records.size();
  kernel->agent = module.code.agent;
  kernel->object = module.code.base + entry->address;
  kernel->executable = module.code.executable;
  kernel->isHipxOwn = module.id == kHipxOwnCode;
  kernel->codeObjectId = kernel->isHipxOwn ? 0 : module.id;
  return record = kernel;
}

Module* moduleAt(const Loaded& loaded, uint64_t address) {
  const auto& byBase = loaded.byBase;
  const auto below = byBase.lower_bound(address);
  const bool isInside = below != byBase.end() && address - below->first < below->second->code.image.size();
  return isInside ? below->second : nullptr;
}

template <class Predicate>
void forgetIf(Predicate isGone) {
  const auto loaded = allLoaded.lock();
  loaded->modules.remove_if([&](const Module& module) {
    if (!isGone(module.code)) return false;
    for (const auto& [address, kernel] : module.kernels) cacheEntryFor(kernel->object).store(nullptr);
    loaded->byBase.erase(module.code.base);
    return true;
  });
}

}  // namespace

const Kernel* kernelAt(uint64_t object) {
  std::atomic<const Kernel*>& cached = cacheEntryFor(object);
  const Kernel* kernel = cached.load(std::memory_order_acquire);
  if (kernel != nullptr && kernel->object == object) return kernel;

  const auto loaded = allLoaded.lock();
  Module* module = moduleAt(*loaded, object);
  if (module == nullptr) return nullptr;
  kernel = recordOf(*loaded, *module, module->table().at(object - module->code.base));
  if (kernel != nullptr) cached.store(kernel, std::memory_order_release);
  return kernel;
}

const Kernel* kernelWithId(uint32_t id) {
  const auto loaded = allLoaded.lock();
  return id - 1 < loaded->records.size() ? &loaded->records[id - 1] : nullptr;
}

const Kernel* findKernel(std::string_view mangledName, hsa_agent_t agent,
                         const std::function<bool(hsa_executable_t)>& isCandidate) {
  const auto loaded = allLoaded.lock();
  for (Module& module : loaded->modules) {
    if (isCandidate && !isCandidate(module.code.executable)) continue;
    if (module.code.agent.handle != agent.handle || module.id == kHipxOwnCode) continue;
    if (const Kernel* kernel = recordOf(*loaded, module, module.table().named(mangledName))) return kernel;
  }
  return nullptr;
}

const Signature& signatureOf(const Kernel& kernel) {
  static Guarded<std::map<uint32_t, Signature>> byId;
  if (const Signature* known = __atomic_load_n(&kernel.signature, __ATOMIC_ACQUIRE)) return *known;
  const Signature& made = byId.lock()->try_emplace(kernel.id, kernel, kernel.id).first->second;
  __atomic_store_n(&kernel.signature, &made, __ATOMIC_RELEASE);
  return made;
}

LoadedCode noteLoad(hsa_executable_t executable, uint32_t id) {
  const std::vector<LoadedCode> found = loadedCodeOf(executable);
  const auto loaded = allLoaded.lock();
  for (const LoadedCode& code : found) {
    Module*& module = loaded->byBase[code.base];
    if (module == nullptr) module = &loaded->modules.emplace_front(Module{code, id});
  }
  return found.empty() ? LoadedCode{} : found.back();
}

void forgetExecutable(hsa_executable_t executable) {
  forgetIf([&](const LoadedCode& code) { return code.executable.handle == executable.handle; });
}

const Kernel* kernelIn(const LoadedCode& code, std::string_view mangledName) {
  const auto loaded = allLoaded.lock();
  Module* module = moduleAt(*loaded, code.base);
  return module != nullptr ? recordOf(*loaded, *module, module->table().named(mangledName)) : nullptr;
}

void trackKernels() {
  onHsaPhase(HsaPhase::ShutDown, [] { forgetIf([](const LoadedCode&) { return true; }); });
  for (const hsa_executable_t executable : loadedExecutables()) noteLoad(executable, 0);
}

}  // namespace hipx::gpu
