// Ties the parts together: what happens when a runtime is attached, and before the first intercepted call.
#include "bridge/connection.h"
#include "gpu/kernels.h"
#include "gpu/lifecycle.h"
#include "gpu/queues.h"
#include "gpu/stand_ins.h"
#include "hooks/dispatch.h"
#include "hooks/registry.h"
#include "startup/own_host.h"
#include "startup/start_gate.h"
#include "startup/tools.h"

namespace hipx {
namespace {

void start() {
  startup::ensureHost();
  attach::rebindLateRuntimes();
  gpu::watchHsaLifecycle();
  gpu::interceptQueues();
  gpu::answerForStandIns();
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
  startup::ensureHostBeforeFork();
}

}  // namespace hipx

// For HSA_TOOLS_LIB. Being loaded has done all that is needed.
HIPX_API bool OnLoad(void*, uint64_t, uint64_t, const char* const*) { return true; }
