#include <hipx/generated/api.hpp>
#include <map>

#include "common/demangle.h"
#include "common/guarded.h"
#include "common/messages.h"
#include "gpu/code/kept_code.h"
#include "gpu/code/tool_code.h"
#include "hooks/function.h"
#include "hooks/thread_state.h"

namespace hipx::gpu {
namespace {

using elf::Image;
using hooks::real;
using Variables = std::map<std::string_view, uint64_t>;

Guarded<std::multimap<uint64_t, CodeBytes>> bytesInUse;  // by executable

void addVariables(Variables& variables, const Image& image, uint64_t base) {
  for (const elf::Symbol& symbol : image.dynamicSymbols()) {
    if (symbol.isDefined && symbol.type == STT_OBJECT) variables[symbol.name] = base + symbol.address;
  }
}

bool areAllDefined(const std::vector<elf::Symbol>& symbols, const Variables& variables) {
  for (const elf::Symbol& symbol : symbols) {
    if (symbol.isDefined || variables.count(symbol.name) != 0) continue;
    fail("the code needs %s, which the program's does not define",
         demangle(std::string(symbol.name)).c_str());
    return false;
  }
  return true;
}

// Such as descriptors, and the objects behind `threadIdx`.
bool isCompilersOwn(const std::string& name) {
  return name.rfind("__", 0) == 0 || name.find('.') != std::string::npos ||
         name.find("__HIP_") != std::string::npos;
}

bool bindVariables(const Image& image, hsa_executable_t own, hsa_agent_t agent, hsa_executable_t original) {
  Variables variables;
  for (const LoadedCode& code : original.handle != 0 ? loadedCodeOf(original) : std::vector<LoadedCode>()) {
    if (code.agent.handle == agent.handle)
      addVariables(variables, Image(code.image, Image::Layout::Loaded), code.base);
  }
  const std::vector<elf::Symbol> symbols = image.dynamicSymbols();
  if (!areAllDefined(symbols, variables)) return false;
  for (const elf::Symbol& symbol : symbols) {
    const std::string name(symbol.name);
    if (!symbol.isDefined) {
      void* address = reinterpret_cast<void*>(variables[symbol.name]);
      real<api::hsa_executable_agent_global_variable_define>()(own, agent, name.c_str(), address);
    } else if (variables.count(symbol.name) != 0 && !isCompilersOwn(name)) {
      warn("a replacement has its own copy of the variable %s; declare it extern to share the program's",
           demangle(name).c_str());
    }
  }
  return true;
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
  Variables variables;
  addVariables(variables, original, 0);
  return areAllDefined(Image(*kernel.code, Image::Layout::File).dynamicSymbols(), variables);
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

const Kernel* loadToolKernel(hsa_agent_t agent, const ToolKernel& kernel, hsa_executable_t variablesOf) {
  const hooks::HiddenCalls hidden;
  hsa_executable_t executable{};
  auto* create = real<api::hsa_executable_create_alt>();
  if (!succeeds(create(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &executable)))
    return nullptr;
  if (bindVariables(Image(*kernel.code, Image::Layout::File), executable, agent, variablesOf) &&
      succeeds(loadInto(executable, agent, kernel.code, nullptr, nullptr)) &&
      succeeds(real<api::hsa_executable_freeze>()(executable, nullptr))) {
    const LoadedCode code = noteLoad(executable, kHipxOwnCode);
    keepCode(code, kernel.code);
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
  forgetCodeOf(executable);
  forgetExecutable(executable);
  return real<api::hsa_executable_destroy>()(executable);
}

}  // namespace hipx::gpu
