#include "gpu/devices/lifecycle.h"

#include <hipx/generated/api.hpp>
#include <map>

#include "common/exception_barrier.h"
#include "common/guarded.h"
#include "hooks/dispatch.h"
#include "hooks/registry.h"

namespace hipx::gpu {
namespace {

using hooks::real;

Guarded<std::map<HsaPhase, std::vector<std::function<void()>>>> actionsByPhase;

// The hsa_init calls that have not been matched by a shutdown, as far as hipx has seen them.
int users = 0;

// Guards that count, and spans each start and shutdown as ROCr's own lock does. A tool's listener may start
// HSA.
Guarded<std::recursive_mutex> transition{InChild::Fresh};

void enter(HsaPhase phase) {
  const hooks::HiddenCalls hidden;
  const auto actions = (*actionsByPhase.lock())[phase];
  for (auto action = actions.rbegin(); action != actions.rend(); ++action) survives(*action);
}

hsa_status_t initialize() {
  const std::lock_guard lock(transition.withoutLock());
  if (!isHsaRunning()) {
    users = 0;
    attach::patchResetTables();
    enter(HsaPhase::BeforeStart);
  } else if (users == 0) {
    users = 1;  // someone has started it unseen
  }
  const hsa_status_t status = real<api::hsa_init>()();
  if (status == HSA_STATUS_SUCCESS) users++;
  return status;
}

hsa_status_t shutDown() {
  const std::lock_guard lock(transition.withoutLock());
  if (!isHsaRunning()) return real<api::hsa_shut_down>()();
  if (users <= 1) enter(HsaPhase::LastUse);
  const bool seemsLast = users <= 1;
  if (seemsLast) enter(HsaPhase::BeforeShutdown);
  const hsa_status_t status = real<api::hsa_shut_down>()();
  if (!seemsLast) users--;
  if (!isHsaRunning()) {
    users = 0;
    enter(HsaPhase::ShutDown);
  } else if (seemsLast) {
    enter(HsaPhase::KeptRunning);
  }
  return status;
}

}  // namespace

void onHsaPhase(HsaPhase phase, std::function<void()> action) {
  (*actionsByPhase.lock())[phase].push_back(std::move(action));
}

bool isHsaRunning() {
  const hooks::HiddenCalls hidden;
  auto* getInfo = real<api::hsa_system_get_info>();
  uint16_t version = 0;
  return getInfo != nullptr && getInfo(HSA_SYSTEM_INFO_VERSION_MAJOR, &version) == HSA_STATUS_SUCCESS;
}

bool startHsa() {
  hooks::ensureStarted();
  return real<api::hsa_init>() != nullptr && initialize() == HSA_STATUS_SUCCESS;
}

void watchHsaLifecycle() {
  users = isHsaRunning() ? 1 : 0;
  hooks::wrapReal<api::hsa_init>(initialize);
  hooks::wrapReal<api::hsa_shut_down>(shutDown);
}

}  // namespace hipx::gpu
