// How a program that no launcher started runs `hipx host`.
#pragma once

#include <optional>

#include "startup/unseen_process.h"

namespace hipx::startup {

// Empty, after a warning, if there is no hipx command.
std::optional<UnseenProcess> hostProcess();

}  // namespace hipx::startup
