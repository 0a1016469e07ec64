#include "gpu/code/loads.h"

#include <atomic>
#include <hipx/generated/api.hpp>

#include "common/exception_barrier.h"
#include "common/messages.h"
#include "gpu/code/device_use.h"
#include "gpu/code/kept_code.h"
#include "gpu/code/pending_load.h"
#include "gpu/code/substitutes.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;

std::atomic<uint32_t> lastId{0};

struct Request {
  hsa_executable_t executable;
  hsa_agent_t agent;
  uint64_t handle;  // of a reader, or of a deserialized code object
  const char* options;
  hsa_loaded_code_object_t* loaded;
};

template <class LoadOriginal>
hsa_status_t load(const Request& request, LoadOriginal loadOriginal) {
  survives([&] { noteDeviceUse(request.agent); });
  const uint32_t id = ++lastId;
  std::optional<CodeSource> source;
  std::optional<PendingLoad> pending;
  survives([&] {
    source = sourceOf(request.handle);
    if (source) pending.emplace(id, *source, request.agent).announce();
  });

  const bool isSwapped = pending && pending->changes.code;
  const hsa_status_t status = isSwapped ? loadInto(request.executable, request.agent, pending->changes.code,
                                                   request.options, request.loaded)
                                        : loadOriginal();
  const hooks::HiddenCalls hidden;
  if (status != HSA_STATUS_SUCCESS) {
    if (isSwapped) warn("HSA cannot load the code that replaces code object %u: %s", id, statusText(status));
    return status;
  }
  survives([&] {
    const LoadedCode loaded = noteLoad(request.executable, id);
    if (!pending) return;
    isSwapped ? keepCode(loaded, pending->changes.code) : keepCode(loaded, *source);
    noteStaticVariables(loaded, isSwapped ? *pending->changes.code : source->bytes);
    pending->replaceKernels(loaded);
  });
  return status;
}

hsa_status_t loadFromReader(hsa_executable_t executable, hsa_agent_t agent, hsa_code_object_reader_t reader,
                            const char* options, hsa_loaded_code_object_t* loaded) {
  return load({executable, agent, reader.handle, options, loaded}, [&] {
    return real<api::hsa_executable_load_agent_code_object>()(executable, agent, reader, options, loaded);
  });
}

hsa_status_t loadDeserialized(hsa_executable_t executable, hsa_agent_t agent, hsa_code_object_t object,
                              const char* options) {
  return load({executable, agent, object.handle, options, nullptr}, [&] {
    return real<api::hsa_executable_load_code_object>()(executable, agent, object, options);
  });
}

hsa_status_t destroy(hsa_executable_t executable) {
  survives([&] { forgetSubstitutesIn(executable); });
  return destroyExecutable(executable);
}

}  // namespace

void followLoads() {
  followReaders();
  hooks::wrapReal<api::hsa_executable_load_agent_code_object>(loadFromReader);
  hooks::wrapReal<api::hsa_executable_load_code_object>(loadDeserialized);
  hooks::wrapReal<api::hsa_executable_destroy>(destroy);
}

}  // namespace hipx::gpu
