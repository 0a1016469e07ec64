// Catches the signals that others send to this process, in Node's place.
#pragma once

#include <csignal>

namespace hipx::addon {

// What this process raises itself, and its faults, still go where they went. Throws std::system_error.
void catchSignals();

// Waits for the next one.
siginfo_t nextCaughtSignal();

// Gives the signals back to Node.
void releaseSignals();

}  // namespace hipx::addon
