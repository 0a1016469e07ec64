// The PM4 commands that start, read and stop a set of counters on the virtual GPU.
#pragma once

#include <hsa/hsa_ven_amd_aqlprofile.h>

#include <vector>

#include "counters/pm4.h"
#include "targets/target.h"

namespace vgpu::aqlprofile {

using Event = hsa_ven_amd_aqlprofile_event_t;
using Profile = hsa_ven_amd_aqlprofile_profile_t;
using Commands = std::vector<u32>;

// Null if the virtual GPU does not have it.
const pm4::Block* findBlock(const Event& event);
constexpr const char* kUnknownBlock = "the virtual GPU has only the SQ and GRBM counter blocks";

struct Counter {
  Event event;
  const pm4::Block& block;
  u32 number;       // within the block
  u32 sampleCount;  // of 64 bits each, that each XCC puts in the output buffer
};

// Throws std::invalid_argument if the events do not fit.
std::vector<Counter> assignCounters(const Profile& profile);

Commands startCommands(const std::vector<Counter>& counters);
Commands readCommands(const std::vector<Counter>& counters, u64 outputAddress);
Commands stopCommands();
Commands enableCommands(bool enable);

}  // namespace vgpu::aqlprofile
