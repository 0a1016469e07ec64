// Tells the launcher of each program that this process starts without hipx.
// sdk/ts/session/unhooked-programs.ts is the other end.
#pragma once

namespace hipx::startup {

// Keeps what the launcher has put into the environment, which the process may change later. False if there is
// no launcher.
bool noteLaunchersVariables();

// `program` is a path, or if `isSearched` may be a name on PATH. It takes no lock and allocates nothing.
void checkProgram(const char* program, bool isSearched, char* const* environment);

}  // namespace hipx::startup
