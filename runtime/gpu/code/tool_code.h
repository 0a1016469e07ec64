// GPU code that a tool supplies: picking from it what suits a GPU, and loading that.
#pragma once

#include <memory>
#include <optional>

#include "gpu/elf/image.h"
#include "gpu/kernels/kernels.h"

namespace hipx::gpu {

// ROCr's loader goes on pointing into the bytes, so they must outlive the executable.
using CodeBytes = std::shared_ptr<const std::string>;

struct ToolKernel {
  CodeBytes code;
  KernelDescription description;
};

// Each of these gives nothing when it fails, with the reason in hipx_error.

// Those code objects in `code`, which is one or a plain bundle, that the GPU can run. Generic ones come last.
// If one of them is damaged, there are none.
std::vector<std::string_view> codeObjectsFor(hsa_agent_t agent, std::string_view code);

// Without `name` it is the kernel that is named like `original`, or else the only one.
std::optional<ToolKernel> chooseKernel(hsa_agent_t agent, std::string_view code, const char* name,
                                       const KernelDescription* original);

// Whether `original` defines each variable that the kernel's code only declares.
bool canBindVariables(const ToolKernel& kernel, const elf::Image& original);

// For a code object of the program's, so that a replacement can share these too.
void noteStaticVariables(const LoadedCode& loaded, std::string_view file);

// Into an executable of its own. It uses the variables of `variablesOf`, if that is not null.
const Kernel* loadToolKernel(hsa_agent_t agent, const ToolKernel& kernel, const Kernel* variablesOf);

// Unseen by onCodeObject. The bytes are kept until `destroyExecutable`.
hsa_status_t loadInto(hsa_executable_t executable, hsa_agent_t agent, const CodeBytes& code,
                      const char* options, hsa_loaded_code_object_t* loaded);

// The program's, or one of hipx's own.
hsa_status_t destroyExecutable(hsa_executable_t executable);

const char* statusText(hsa_status_t status);

inline std::string_view bytesAt(const void* start, size_t size) {
  return start != nullptr ? std::string_view(static_cast<const char*>(start), size) : std::string_view();
}

}  // namespace hipx::gpu
