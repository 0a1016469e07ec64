// The host serves processes of several builds, so it numbers functions in its own way.
#pragma once

#include <optional>

#include "bridge/protocol.h"
#include "hooks/function.h"

namespace hipx::bridge {

// Finds this process's functions among the host's. False if the host does not know this build.
bool learnNumbering(const Channel& channel);

// The host's number for the first function of this build.
uint32_t numberOfBuild();

// The host must know the function, as it does each that it has hooked.
uint16_t numberOf(const hooks::Function& function);

// Nothing if it is a function of another build.
std::optional<size_t> indexOfNumber(uint64_t number);

// Those whose bit is set in a subscription.
std::vector<size_t> functionsIn(const Subscription::Terms& terms);

}  // namespace hipx::bridge
