// chipStar has no HSA. These stand for the handles that hipx's own classes hold, and are always 0.
#pragma once

#include <cstdint>

struct hsa_agent_t {
  uint64_t handle;
};

struct hsa_executable_t {
  uint64_t handle;
};
