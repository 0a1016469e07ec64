// The kernel driver's description of each GPU, in sysfs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace hipx::gpu {

inline std::string folderOfNode(uint32_t sysfsNode) {
  return "/sys/devices/virtual/kfd/kfd/topology/nodes/" + std::to_string(sysfsNode) + '/';
}

// What HSA says of a GPU.
struct GpuIdentity {
  uint32_t hsaNode;
  uint32_t driverId;  // 0 on ROCr 5.2
  uint32_t domain;
  uint32_t location;
};

// HSA numbers only the nodes that the process may use, which under Slurm or in a container are not all.
uint32_t sysfsNodeOf(const GpuIdentity& gpu);

// 0 if it cannot be read.
uint32_t driverIdOf(uint32_t sysfsNode);

std::optional<double> propertyOf(uint32_t sysfsNode, const std::string& name);

}  // namespace hipx::gpu
