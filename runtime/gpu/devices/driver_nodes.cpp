#include "gpu/devices/driver_nodes.h"

#include <cstdlib>

#include "common/read_file.h"
#include "common/text.h"

namespace hipx::gpu {
namespace {

// A node that is out of bounds cannot be read at all, so the end of the list does not show.
constexpr uint32_t kMostHiddenNodes = 256;

bool isNodeOf(uint32_t node, const GpuIdentity& gpu) {
  if (gpu.driverId != 0) return driverIdOf(node) == gpu.driverId;
  return propertyOf(node, "location_id") == gpu.location &&
         propertyOf(node, "domain").value_or(0) == gpu.domain;
}

}  // namespace

uint32_t sysfsNodeOf(const GpuIdentity& gpu) {
  for (uint32_t node = gpu.hsaNode; node <= gpu.hsaNode + kMostHiddenNodes; node++) {
    if (isNodeOf(node, gpu)) return node;
  }
  return gpu.hsaNode;
}

uint32_t driverIdOf(uint32_t sysfsNode) {
  return strtoul(readFile(folderOfNode(sysfsNode) + "gpu_id").c_str(), nullptr, 10);
}

std::optional<double> propertyOf(uint32_t sysfsNode, const std::string& name) {
  for (const std::string& line : split(readFile(folderOfNode(sysfsNode) + "properties"), '\n')) {
    const std::vector<std::string> words = split(line, ' ');
    if (words.size() == 2 && words[0] == name) return numberIn(words[1]);
  }
  return {};
}

}  // namespace hipx::gpu
