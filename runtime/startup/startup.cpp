// Ties the parts together: what happens when a runtime is attached, and before the first intercepted call.
#include <hipx/generated/api.hpp>

#include "bridge/connection.h"
#include "gpu/kernels.h"
#include "hooks/dispatch.h"
#include "hooks/registry.h"
#include "startup/start_gate.h"
#include "startup/tools.h"

namespace hipx {
namespace {

hsa_status_t initializeHsa() {
  attach::patchResetTables();
  return hooks::real<api::hsa_init>()();
}

void start() {
  attach::rebindLateRuntimes();
  hooks::underlay<api::hsa_init>(initializeHsa);
  gpu::trackKernels();
  startup::loadTools();
  hooks::settleSlots();
}

}  // namespace

void hooks::ensureStarted() { startup::runOnce(start); }

void attach::onAttached(Library library) {
  hooks::refreshSlots(library);
  if (library == Library::Hip) hooks::forgetLastErrorLocation();
  bridge::reportAttachment(library);
}

}  // namespace hipx

// For HSA_TOOLS_LIB. Being loaded has done all that is needed.
HIPX_API bool OnLoad(void*, uint64_t, uint64_t, const char* const*) { return true; }
