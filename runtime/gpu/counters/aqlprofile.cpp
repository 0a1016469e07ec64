#include "gpu/counters/aqlprofile.h"

#include <dlfcn.h>
#include <unistd.h>

#include <hipx/generated/api.hpp>
#include <string>

#include "attach/attach.h"
#include "common/messages.h"
#include "hooks/function.h"

namespace hipx::gpu::counters {
namespace {

constexpr char kName[] = "libhsa-amd-aqlprofile64.so";

std::string folderOf(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// Older ROCr opens only the plain name, and pip's wheels and run-time packages have only the versioned one.
void* openDirectly(const std::string& besideHsa) {
  if (exists(besideHsa + ".1")) return dlopen((besideHsa + ".1").c_str(), RTLD_LAZY);
  void* library = dlopen(kName, RTLD_LAZY);
  return library != nullptr ? library : dlopen((std::string(kName) + ".1").c_str(), RTLD_LAZY);
}

std::optional<Aqlprofile> functionsOf(void* library) {
  Aqlprofile functions{};
#define FIND(name) \
  (functions.name = reinterpret_cast<decltype(functions.name)>(dlsym(library, #name))) != nullptr
  const bool isWhole = FIND(hsa_ven_amd_aqlprofile_error_string) && FIND(hsa_ven_amd_aqlprofile_get_info) &&
                       FIND(hsa_ven_amd_aqlprofile_start) && FIND(hsa_ven_amd_aqlprofile_read) &&
                       FIND(hsa_ven_amd_aqlprofile_stop) && FIND(hsa_ven_amd_aqlprofile_iterate_data);
#undef FIND
  return isWhole ? std::optional(functions) : std::nullopt;
}

std::string remedy() {
  const auto virtualGpu = attach::LoadedObject::first([](const attach::LoadedObject& object) {
    return std::string_view(object.soname()) == "libhipx_vgpu.so";
  });
  if (!virtualGpu) return "install AMD's aqlprofile";
  return "the virtual GPU has its own in " + folderOf(virtualGpu.path()) +
         "hipx-vgpu, which must be in LD_LIBRARY_PATH";
}

}  // namespace

std::optional<Aqlprofile> loadAqlprofile() {
  // HSA is asked only where it will find the library, since some builds of it print their failures.
  const std::string besideHsa = folderOf(attach::attachmentOf(attach::Library::Hsa).object.path()) + kName;
  const auto getTable = hooks::real<api::hsa_system_get_major_extension_table>();
  Aqlprofile fromHsa{};
  if (exists(besideHsa) &&
      getTable(HSA_EXTENSION_AMD_AQLPROFILE, 1, sizeof fromHsa, &fromHsa) == HSA_STATUS_SUCCESS)
    return fromHsa;
  void* library = openDirectly(besideHsa);
  if (auto functions = library != nullptr ? functionsOf(library) : std::nullopt) return functions;
  const char* error = dlerror();
  const std::string reason = error != nullptr ? error : "no reason given";
  fail("counters are unavailable: cannot load %s (%s); %s", kName, reason.c_str(), remedy().c_str());
  return {};
}

}  // namespace hipx::gpu::counters
