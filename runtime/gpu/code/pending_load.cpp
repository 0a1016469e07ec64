#include "gpu/code/pending_load.h"

#include <hipx/abi/code.h>

#include <algorithm>

#include "attach/attach.h"
#include "common/gaps.h"
#include "common/messages.h"
#include "gpu/code/compatibility.h"
#include "gpu/code/device_use.h"
#include "gpu/code/substitutes.h"
#include "gpu/elf/kernel_symbols.h"
#include "gpu/elf/target.h"
#include "gpu/kernels/kernel_names.h"
#include "hooks/handles.h"
#include "hooks/listeners.h"

namespace hipx::gpu {
namespace {

using elf::Image;

hooks::Listeners listeners;

PendingLoad& loadOf(void* load) { return *static_cast<PendingLoad*>(load); }

bool hasKernel(PendingLoad& load, uint32_t index) {
  if (index >= load.table().entries().size()) fail("the code object has no kernel %u", index);
  return index < load.table().entries().size();
}

void describe(const KernelDescription& found, uint32_t codeObjectId, hipx_code_kernel* kernel) {
  const hipx_code_kernel whole{
      kernel->size,    codeObjectId,    found.ldsSize,   found.scratchSize,  found.kernargSize,
      found.vgprCount, found.agprCount, found.sgprCount, found.name.c_str(), found.mangledName.c_str()};
  std::memcpy(kernel, &whole, std::min<size_t>(kernel->size, sizeof whole));
}

const Kernel* requireKernelAt(uint64_t object) {
  const Kernel* kernel = kernelAt(object);
  if (kernel == nullptr) fail("no kernel is loaded at %p", reinterpret_cast<void*>(object));
  return kernel;
}

// HIP reads the kernels from its own copy of the original, and gives up the whole module if one is missing.
bool canSwap(PendingLoad& load, std::string_view code) {
  const bool needsEveryKernel = static_cast<bool>(attach::attachmentOf(attach::Library::Hip).object);
  elf::KernelTable table(Image(code, Image::Layout::File));
  for (uint32_t index = 0; index < load.table().entries().size(); index++) {
    const KernelDescription& original = load.kernel(index);
    const elf::KernelTable::Entry* entry = table.named(original.mangledName);
    if (entry == nullptr && needsEveryKernel) {
      fail("the new one lacks %s; replace single kernels instead", original.name.c_str());
      return false;
    }
    if (entry != nullptr && !canReplace(original, table.describe(*entry), load.agent())) return false;
  }
  return true;
}

}  // namespace

elf::KernelTable& PendingLoad::table() {
  if (!table_) table_.emplace(Image(source_.bytes, Image::Layout::File));
  return *table_;
}

const KernelDescription& PendingLoad::kernel(uint32_t index) {
  if (described_.count(index) == 0) described_[index] = table().describe(table().entries()[index]);
  return described_[index];
}

void PendingLoad::announce() {
  if (listeners.empty()) return;
  const std::string target = elf::targetOf(Image(source_.bytes, Image::Layout::File));
  const hipx_code_object_event original{sizeof original,
                                        0,
                                        this,
                                        id_,
                                        source_.loadId,
                                        source_.function,
                                        reinterpret_cast<uintptr_t>(source_.address),
                                        source_.bytes.data(),
                                        source_.bytes.size(),
                                        target.c_str(),
                                        agent_.handle,
                                        gpuIndexOf(agent_),
                                        0};
  listeners.forEach([&](void*, auto deliver) {
    const Changes before = changes;
    hipx_code_object_event event = original;
    deliver(&event);
    if (event.completed == 0) changes = before;
  });
}

void PendingLoad::replaceKernels(const LoadedCode& loaded) {
  for (uint32_t index = 0; changes.code && index < table().entries().size(); index++) {
    if (const Kernel* swapped = kernelIn(loaded, kernel(index).mangledName))
      noteSwapped(kernel(index), *swapped);
  }
  for (const auto& [index, replacement] : changes.kernels) {
    const Kernel* original = kernelIn(loaded, kernel(index).mangledName);
    if (original != nullptr && !substituteAlways(*original, replacement)) warn("%s", hipx_error());
  }
}

}  // namespace hipx::gpu

using namespace hipx::gpu;

hipx_handle hipx_on_code_object(const hipx_listener* listener) {
  if (!hipx::hooks::isWhole(listener)) return 0;
  if (!hipx::attach::isSeenFromStart(hipx::attach::Library::Hsa) && !loadedExecutables().empty())
    hipx::reportGap(HIPX_GAP_HOOKS,
                    "onCodeObject misses the code objects that were loaded before hipx arrived");
  return listeners.add(*listener);
}

int hipx_code_object_find_kernel(void* load, const char* name, uint32_t from) {
  const auto& entries = loadOf(load).table().entries();
  for (uint32_t index = from; index < entries.size(); index++) {
    const std::string_view mangled = entries[index].mangledName;
    if (name == nullptr || isNamed(mangled, demangleKernel(mangled), name)) return static_cast<int>(index);
  }
  return -1;
}

int hipx_code_object_get_kernel(void* load, uint32_t index, hipx_code_kernel* kernel) {
  if (!hasKernel(loadOf(load), index)) return -1;
  describe(loadOf(load).kernel(index), loadOf(load).id(), kernel);
  return 0;
}

int hipx_code_object_replace(void* load, const uint8_t* code, size_t size) {
  for (const std::string_view candidate : codeObjectsFor(loadOf(load).agent(), bytesAt(code, size))) {
    if (!canSwap(loadOf(load), candidate)) continue;
    loadOf(load).changes.code = std::make_shared<std::string>(candidate);
    return 0;
  }
  return failToReplace("the code object");
}

int hipx_code_object_replace_kernel(void* load, uint32_t index, const uint8_t* code, size_t size,
                                    const char* name) {
  PendingLoad& pending = loadOf(load);
  if (!hasKernel(pending, index)) return -1;
  const KernelDescription& original = pending.kernel(index);
  const std::optional<ToolKernel> chosen =
      chooseSubstitute(original, pending.agent(), bytesAt(code, size), name);
  if (!chosen) return -1;
  if (!canBindVariables(*chosen, pending.table().image())) return failToReplace(original.name);
  pending.changes.kernels.insert_or_assign(index, *chosen);
  return 0;
}

int hipx_kernel_at(uint64_t object, hipx_code_kernel* kernel) {
  const Kernel* found = requireKernelAt(object);
  if (found == nullptr) return -1;
  describe(*found, found->codeObjectId, kernel);
  return 0;
}

int hipx_kernel_replace(uint64_t object, const uint8_t* code, size_t size, const char* name) {
  const Kernel* original = requireKernelAt(object);
  if (original == nullptr) return -1;
  const auto chosen = chooseSubstitute(*original, original->agent, bytesAt(code, size), name);
  return chosen && substituteAlways(*original, *chosen) ? 0 : -1;
}
