#include "gpu/lifecycle.h"

#include <array>
#include <hipx/generated/api.hpp>

#include "common/immortal.h"
#include "hooks/dispatch.h"
#include "hooks/registry.h"
#include "hooks/registry_lock.h"

namespace hipx::gpu {
namespace {

using hooks::real;

struct Actions : std::array<std::vector<void (*)()>, static_cast<size_t>(HsaPhase::ShutDown) + 1> {};

// The hsa_init calls that have not been matched by a shutdown, as far as hipx has seen them.
std::atomic<int> users{0};

void enter(HsaPhase phase) {
  const hooks::HiddenCalls hidden;
  std::vector<void (*)()> actions;
  {
    const hooks::RegistryLock lock;
    actions = immortal<Actions>()[static_cast<size_t>(phase)];
  }
  for (auto action = actions.rbegin(); action != actions.rend(); ++action) (*action)();
}

hsa_status_t initialize() {
  const bool wasRunning = isHsaRunning();
  if (!wasRunning) {
    users = 0;
    attach::patchResetTables();
    enter(HsaPhase::BeforeStart);
  }
  const hsa_status_t status = real<api::hsa_init>()();
  if (status != HSA_STATUS_SUCCESS) return status;
  if (users++ == 0 && !wasRunning) enter(HsaPhase::Started);
  return status;
}

hsa_status_t shutDown() {
  if (!isHsaRunning()) return real<api::hsa_shut_down>()();
  if (--users <= 0) {
    enter(HsaPhase::LastUse);
    enter(HsaPhase::BeforeShutdown);
  }
  const hsa_status_t status = real<api::hsa_shut_down>()();
  if (!isHsaRunning()) enter(HsaPhase::ShutDown);
  return status;
}

}  // namespace

void onHsaPhase(HsaPhase phase, void (*action)()) {
  const hooks::RegistryLock lock;
  immortal<Actions>()[static_cast<size_t>(phase)].push_back(action);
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
  hooks::underlay<api::hsa_init>(initialize);
  hooks::underlay<api::hsa_shut_down>(shutDown);
}

}  // namespace hipx::gpu
