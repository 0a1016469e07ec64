// hipLaunchByPtr takes its geometry and arguments from the thread's earlier calls of hipConfigureCall and
// hipSetupArgument.
#pragma once

#include <string>

#include "gpu/calls/operations.h"

namespace hipx::gpu {

struct ConfiguredLaunch {
  Launch launch;
  std::string arguments;
};

inline bool isConfiguredLaunch(const Operands& operands) {
  return operands.has(Role::HostFunction) && !operands.has(Role::Params);
}

void trackConfiguredLaunches();

// What the thread's next hipLaunchByPtr will take.
ConfiguredLaunch configuredLaunch();

void reconfigureLaunch(const ConfiguredLaunch& changed);

}  // namespace hipx::gpu
