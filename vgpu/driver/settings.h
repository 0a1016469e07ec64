// The HIPX_VGPU_* environment variables, and messages to the user.
#pragma once

#include "common/types.h"

namespace vgpu {

constexpr u32 kMaxGpus = 8;

struct Settings {
  u32 gpuCount;
  u64 vramBytes;
  bool largeBar;
  bool checks;
  bool log;
  bool valid;  // if not, the user has been told why, and there is no GPU
};

// Read when first needed.
const Settings& settings();

// Writes a line to stderr.
[[gnu::format(printf, 1, 2)]] void report(const char* format, ...);

// The same, if HIPX_VGPU_LOG is set.
[[gnu::format(printf, 1, 2)]] void logLine(const char* format, ...);

}  // namespace vgpu
