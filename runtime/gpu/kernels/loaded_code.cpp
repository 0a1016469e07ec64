#include "gpu/kernels/loaded_code.h"

#include <hsa/hsa_ven_amd_loader.h>

#include <hipx/generated/api.hpp>
#include <optional>

#include "hooks/function.h"

namespace hipx::gpu {
namespace {

using Loader = hsa_ven_amd_loader_1_03_pfn_t;

std::optional<Loader> loaderExtension() {
  Loader loader{};
  auto* getTable = hooks::real<api::hsa_system_get_major_extension_table>();
  if (getTable == nullptr || getTable(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader) != 0) return {};
  return loader;
}

}  // namespace

std::vector<LoadedCode> loadedCodeOf(hsa_executable_t executable) {
  const std::optional<Loader> loader = loaderExtension();
  if (!loader) return {};
  using Handles = std::vector<hsa_loaded_code_object_t>;
  Handles handles;
  const auto collect = [](hsa_executable_t, hsa_loaded_code_object_t handle, void* out) {
    static_cast<Handles*>(out)->push_back(handle);
    return HSA_STATUS_SUCCESS;
  };
  loader->hsa_ven_amd_loader_executable_iterate_loaded_code_objects(executable, collect, &handles);

  std::vector<LoadedCode> found;
  for (const hsa_loaded_code_object_t handle : handles) {
    const auto get = [&](hsa_ven_amd_loader_loaded_code_object_info_t attribute, void* value) {
      return loader->hsa_ven_amd_loader_loaded_code_object_get_info(handle, attribute, value) == 0;
    };
    LoadedCode code{executable, {}, 0, {}};
    uint64_t size = 0;
    const void* host = nullptr;
    if (get(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT, &code.agent) &&
        get(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE, &code.base) &&
        get(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE, &size) &&
        loader->hsa_ven_amd_loader_query_host_address(reinterpret_cast<void*>(code.base), &host) == 0) {
      code.image = {static_cast<const char*>(host), size};
      found.push_back(code);
    }
  }
  return found;
}

std::vector<hsa_executable_t> loadedExecutables() {
  using Executables = std::vector<hsa_executable_t>;
  Executables found;
  const auto collect = [](hsa_executable_t executable, void* out) {
    // Some releases also pass the empty places of those that were destroyed.
    if (executable.handle != 0) static_cast<Executables*>(out)->push_back(executable);
    return HSA_STATUS_SUCCESS;
  };
  const std::optional<Loader> loader = loaderExtension();
  if (loader && loader->hsa_ven_amd_loader_iterate_executables != nullptr) {
    loader->hsa_ven_amd_loader_iterate_executables(collect, &found);
  }
  return found;
}

}  // namespace hipx::gpu
