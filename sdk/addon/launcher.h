// Runs the program as this process's child, and mirrors it: whoever started hipx sees the program's
// stops and its end, and the program gets the signals that are sent to hipx.
#pragma once

#include "spawn.h"
#include "witness_link.h"

namespace hipx::addon {

// The program's end is announced through program_end.h. Throws std::system_error if the program cannot be
// started, and std::runtime_error for other failures.
pid_t launch(const SpawnPlan& plan, const WitnessPlan& witnessPlan);

}  // namespace hipx::addon
