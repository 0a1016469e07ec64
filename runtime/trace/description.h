// What a trace file says of its process, and of the functions that it can hold.
#pragma once

#include <hipx/abi/gaps.h>
#include <hipx/abi/operations.h>

#include <string>
#include <string_view>
#include <vector>

namespace hipx::gpu {
struct Fault;
}

namespace hipx::trace {

// Without an ending: "rank2of4-node7-4711".
std::string fileStem();

// Both are JSON objects. Runtimes may be loaded later, so they are described again at the end.
std::string describeProcess(std::string_view selection);
std::string describeRuntimes();

// Gaps of the other kinds concern only hooks.
inline bool concernsTrace(const hipx_gap& gap, bool hasDeviceWork) {
  return gap.kind == HIPX_GAP_PROCESS || gap.kind == HIPX_GAP_CALLS ||
         (gap.kind == HIPX_GAP_DEVICE_WORK && hasDeviceWork);
}

std::string describeGaps(const std::vector<hipx_gap>& gaps);

// `name` is the number of the kernel's name in the file.
std::string describeSignature(const hipx_signature& kernel, uint32_t name);
std::string describeFault(const gpu::Fault& fault);

// The generator's schema, compressed by zlib.
std::string_view packedSchema();

}  // namespace hipx::trace
