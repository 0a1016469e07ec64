#include <hipx/generated/api.hpp>
#include <map>

#include "common/guarded.h"
#include "common/messages.h"
#include "gpu/code/kept_code.h"
#include "gpu/code/tool_code.h"
#include "gpu/devices/lifecycle.h"
#include "gpu/elf/variables.h"
#include "hooks/function.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using elf::Image;
using hooks::real;

Guarded<std::multimap<uint64_t, CodeBytes>> bytesInUse;                            // by executable
UntilShutdown<std::map<uint64_t, std::map<uint64_t, elf::Variables>>> allStatics;  // by executable and base

bool areAllDefined(const ToolKernel& kernel, const elf::Variables& variables) {
  const std::string missing = elf::firstMissing(Image(*kernel.code, Image::Layout::File), variables);
  if (!missing.empty()) fail("the code needs %s, which the program's does not define", missing.c_str());
  return missing.empty();
}

// With their addresses on the GPU.
elf::Variables variablesAround(const Kernel& original) {
  elf::Variables all;
  for (const LoadedCode& code : loadedCodeOf(original.executable)) {
    if (code.agent.handle != original.agent.handle) continue;
    elf::Variables own = elf::exportedVariables(Image(code.image, Image::Layout::Loaded));
    if (original.object - code.base < code.image.size())
      own.merge(elf::Variables((*allStatics.lock())[code.executable.handle][code.base]));
    for (const auto& [name, place] : own) all[name] = {code.base + place.address, place.size};
  }
  return all;
}

// Null if it needs one that the original lacks.
CodeBytes withVariablesOf(const Kernel* original, const ToolKernel& kernel) {
  if (original == nullptr) return areAllDefined(kernel, {}) ? kernel.code : nullptr;
  const elf::Variables variables = variablesAround(*original);
  if (!areAllDefined(kernel, variables)) return nullptr;
  elf::SharingCode sharing = elf::shareVariables(*kernel.code, variables, 0);
  for (const std::string& warning : sharing.warnings) warn("%s", warning.c_str());
  return std::make_shared<std::string>(std::move(sharing.file));
}

bool succeeds(hsa_status_t status) {
  if (status != HSA_STATUS_SUCCESS) fail("HSA cannot load the code: %s", statusText(status));
  return status == HSA_STATUS_SUCCESS;
}

}  // namespace

const char* statusText(hsa_status_t status) {
  const char* text = "an unknown error";
  real<api::hsa_status_string>()(status, &text);
  return text;
}

bool canBindVariables(const ToolKernel& kernel, const Image& original) {
  return areAllDefined(kernel, elf::exportedVariables(original));
}

void noteStaticVariables(const LoadedCode& loaded, std::string_view file) {
  elf::Variables variables = elf::staticVariables(file);
  if (!variables.empty()) (*allStatics.lock())[loaded.executable.handle][loaded.base] = std::move(variables);
}

hsa_status_t loadInto(hsa_executable_t executable, hsa_agent_t agent, const CodeBytes& code,
                      const char* options, hsa_loaded_code_object_t* loaded) {
  hsa_code_object_reader_t reader{};
  hsa_status_t status =
      real<api::hsa_code_object_reader_create_from_memory>()(code->data(), code->size(), &reader);
  if (status != HSA_STATUS_SUCCESS) return status;
  status = real<api::hsa_executable_load_agent_code_object>()(executable, agent, reader, options, loaded);
  real<api::hsa_code_object_reader_destroy>()(reader);
  bytesInUse.lock()->emplace(executable.handle, code);
  return status;
}

const Kernel* loadToolKernel(hsa_agent_t agent, const ToolKernel& kernel, const Kernel* variablesOf) {
  const hooks::HiddenCalls hidden;
  const CodeBytes bytes = withVariablesOf(variablesOf, kernel);
  if (bytes == nullptr) return nullptr;
  hsa_executable_t executable{};
  auto* create = real<api::hsa_executable_create_alt>();
  if (!succeeds(create(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &executable)))
    return nullptr;
  if (succeeds(loadInto(executable, agent, bytes, nullptr, nullptr)) &&
      succeeds(real<api::hsa_executable_freeze>()(executable, nullptr))) {
    const LoadedCode code = noteLoad(executable, kHipxOwnCode);
    keepCode(code, bytes);
    const Kernel* loaded = kernelIn(code, kernel.description.mangledName);
    if (loaded != nullptr) return loaded;
    fail("HSA has loaded the code, but does not tell where");
  }
  destroyExecutable(executable);
  return nullptr;
}

hsa_status_t destroyExecutable(hsa_executable_t executable) {
  std::vector<CodeBytes> keptUntilDestroyed;
  while (auto node = bytesInUse.lock()->extract(executable.handle))
    keptUntilDestroyed.push_back(node.mapped());
  allStatics.lock()->erase(executable.handle);
  forgetCodeOf(executable);
  forgetExecutable(executable);
  return real<api::hsa_executable_destroy>()(executable);
}

}  // namespace hipx::gpu
