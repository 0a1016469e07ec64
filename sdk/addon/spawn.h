// Starts a child with exactly the state that it is given, which child_process cannot.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace hipx::addon {

constexpr uint64_t bitOf(int signal) { return uint64_t{1} << (signal - 1); }

struct SpawnPlan {
  std::string file;  // looked for on PATH
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::vector<int> descriptors;  // these stay open; a standard one that is not among them is closed
  int input = -1;                // becomes its stdin
  uint64_t ignoredSignals = 0;
  uint64_t blockedSignals = 0;
  rlim_t openFileLimit = 0;  // 0 keeps this process's
};

// Throws std::system_error.
pid_t spawn(const SpawnPlan& plan);

}  // namespace hipx::addon
