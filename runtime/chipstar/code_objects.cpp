// hipx_on_code_object. A code object is a SPIR-V module here, which can be read but not replaced.
#include <hipx/abi/code.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "chipstar/modules.h"
#include "chipstar/spirv.h"
#include "gpu/elf/kernel_symbols.h"
#include "gpu/kernels/kernel_names.h"
#include "hooks/handles.h"
#include "hooks/listeners.h"

namespace hipx::chipstar {
namespace {

hooks::Listeners listeners;

struct Load {
  uint32_t id;
  std::string_view module;
  std::optional<std::vector<gpu::KernelDescription>> kernels;
};

const std::vector<gpu::KernelDescription>& kernelsOf(void* opaque) {
  auto& load = *static_cast<Load*>(opaque);
  if (load.kernels) return *load.kernels;
  for (gpu::KernelDescription& kernel : load.kernels.emplace(kernelsIn(load.module)))
    kernel.name = gpu::demangleKernel(kernel.mangledName);
  return *load.kernels;
}

}  // namespace

void announceModule(std::string_view module, const char* source) {
  static std::atomic<uint32_t> lastId{0};
  if (module.empty()) return;
  Load load{++lastId, module, {}};
  listeners.forEach([&](void*, auto deliver) {
    hipx_code_object_event event{};
    event.size = sizeof event;
    event.load = &load;
    event.id = event.load_id = load.id;
    event.source = source;
    event.address = reinterpret_cast<uintptr_t>(module.data());
    event.bytes = module.data();
    event.byte_count = module.size();
    event.target = kTarget;
    deliver(&event);
  });
}

}  // namespace hipx::chipstar

using namespace hipx;
using namespace hipx::chipstar;

hipx_handle hipx_on_code_object(const hipx_listener* listener) {
  return hooks::isWhole(listener) ? listeners.add(*listener) : 0;
}

int hipx_code_object_find_kernel(void* load, const char* name, uint32_t from) {
  const auto& kernels = kernelsOf(load);
  for (uint32_t index = from; index < kernels.size(); index++) {
    if (name == nullptr || gpu::isNamed(kernels[index].mangledName, kernels[index].name, name))
      return static_cast<int>(index);
  }
  return -1;
}

int hipx_code_object_get_kernel(void* load, uint32_t index, hipx_code_kernel* kernel) {
  if (index >= kernelsOf(load).size()) return fail("the code object has no kernel %u", index);
  const gpu::KernelDescription& found = kernelsOf(load)[index];
  hipx_code_kernel whole{};
  whole.size = kernel->size;
  whole.code_object_id = static_cast<Load*>(load)->id;
  whole.kernarg_size = found.kernargSize;
  whole.name = found.name.c_str();
  whole.mangled_name = found.mangledName.c_str();
  std::memcpy(kernel, &whole, std::min<size_t>(kernel->size, sizeof whole));
  return 0;
}
