#include <hipx/generated/api.hpp>

#include "chipstar/devices.h"
#include "chipstar/modules.h"
#include "chipstar/streams.h"
#include "hooks/registry.h"
#include "startup/platform.h"

namespace hipx::startup {
namespace {

int beforeReset(hipx_call*, const hipx_site*) { return chipstar::endDeviceUse(), 0; }

}  // namespace

void startPlatform() {
  chipstar::followModules();
  chipstar::followStreams();
  if (attach::addedLibraries().count != 0) gpu::trackAllocations();  // for hooks::isOnDevice
  // The second makes chipStar start anew on a context of the program's.
  hooks::track<beforeReset, nullptr>(hooks::findFunctions("hipDeviceReset, hipInitFromNativeHandles"));
}

}  // namespace hipx::startup

bool hipx::startup::isPlatformConstructed() { return true; }

void hipx::startup::joinRunningPlatform(const std::function<void()>& startTools) { startTools(); }
