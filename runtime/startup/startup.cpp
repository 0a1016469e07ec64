// Ties the parts together: what happens when a runtime is attached, and before the first intercepted call.
#include <cstdio>
#include <cstdlib>

#include "attach/other_builds.h"
#include "bridge/connection.h"
#include "common/exception_barrier.h"
#include "hooks/dispatch.h"
#include "hooks/registry.h"
#include "startup/attachment.h"
#include "startup/own_host.h"
#include "startup/platform.h"
#include "startup/process_calls.h"
#include "startup/start_gate.h"
#include "startup/tools.h"
#include "trace/control/roctx.h"
#include "trace/tracer.h"

namespace hipx {
namespace {

void start() {
  attach::awaitAttaching();
  startup::ensureHost();
  attach::rebindLateRuntimes();
  startup::startPlatform();
  trace::followRoctx();
  trace::startFrom(secure_getenv);
  startup::loadTools();
  hooks::settleSlots();
}

}  // namespace

void hooks::ensureStarted() {
  startup::runOnce([] { survives(start); });
  survives(startup::followInheritedAttachment);
}

bool attach::isInUse() { return hooks::firstThreadState() != nullptr; }

void attach::onAttached(Library library) {
  hooks::refreshSlots(library);
  if (library == Library::Hip) hooks::forgetLastErrorLocation();
  startup::ensureHostBeforeFork();
  startup::watchLibc();
}

void attach::onFound(Library library, Route route, const char* path) {
  const HipVersion& hip = attachmentOf(Library::Hip).hipVersion;
  char version[32] = "";
  if (library == Library::Hip && route <= Route::Refused && hip.major != 0) {
    snprintf(version, sizeof version, hip.minor >= 0 ? "%d.%d" : "%d", hip.major, hip.minor);
  }
  bridge::reportRuntime(library, route, version, path);
}

}  // namespace hipx
