// Code objects as ROCr's loader holds them, whichever way they reached it.
#pragma once

#include <hipx/detail/hsa.h>

#include <string_view>
#include <vector>

namespace hipx::gpu {

struct LoadedCode {
  hsa_executable_t executable;
  hsa_agent_t agent;
  uint64_t base;           // on the device
  std::string_view image;  // the loader's own copy on the host, which lasts as long as the executable
};

std::vector<LoadedCode> loadedCodeOf(hsa_executable_t executable);

// None while HSA is not running.
std::vector<hsa_executable_t> loadedExecutables();

}  // namespace hipx::gpu
