#include "targets/target.h"

#include <cstdlib>
#include <cstring>

namespace vgpu {
namespace {

constexpr u32 kVegaFamily = 141;
constexpr u32 kNavi3Family = 145;

// MI200
constexpr Target gfx90a() {
  Target gpu{};
  gpu.name = "gfx90a";
  gpu.version = 90010;
  gpu.deviceId = 0x740f;
  gpu.family = kVegaFamily;
  gpu.firmwareVersion = 78;
  gpu.xccCount = 1;
  gpu.enginesPerXcc = 4;
  gpu.features = kUnfusedMultiplyAdd | kCdna2Matrices | kRegisterEcc | kXgmi;
  gpu.sqEvents = {4, 26, 53, 54, 56, 57, 58, 60};
  gpu.sqLevels = {5, 69, 1, 185};
  return gpu;
}

// MI300
constexpr Target gfx942() {
  Target gpu{};
  gpu.name = "gfx942";
  gpu.oldestRocm = "5.7";
  gpu.version = 90402;
  gpu.deviceId = 0x74a1;
  gpu.family = kVegaFamily;
  gpu.firmwareVersion = 150;
  gpu.xccCount = 4;
  gpu.enginesPerXcc = 2;
  gpu.largeBar = true;  // with which HIP keeps kernel arguments in VRAM
  gpu.features = kCdna3Matrices | kCdna3Instructions | kArchitectedScratch | kForwardingWaitStates |
                 kRegisterEcc | kXgmi;
  gpu.sqEvents = {4, 26, 57, 58, 60, 61, 62, 65};
  gpu.sqLevels = {5, 74, 1, 184};
  return gpu;
}

// Radeon RX 7900
constexpr Target gfx1100() {
  Target gpu{};
  gpu.name = "gfx1100";
  gpu.oldestRocm = "5.7";
  gpu.version = 110000;
  gpu.deviceId = 0x744c;
  gpu.family = kNavi3Family;
  gpu.firmwareVersion = 550;
  gpu.xccCount = 1;
  gpu.enginesPerXcc = 2;
  gpu.arraysPerEngine = 2;
  gpu.simdsPerComputeUnit = 2;
  gpu.wavesPerSimd = 16;
  gpu.largeBar = true;  // without which GPUs on PCIe cannot reach each other
  gpu.waveSize = 32;
  gpu.features = kRdna3Instructions | kArchitectedScratch | kNarrowCounters;
  gpu.sqEvents = {4, 62, 0, 0, 58, 59, 56, 57};
  return gpu;
}

// The first is the default.
constexpr Target kTargets[] = {gfx90a(), gfx942(), gfx1100()};

const char* wantedName() {
  const char* name = getenv("HIPX_VGPU_GFX");
  return name && *name ? name : kTargets[0].name;
}

const Target* findTarget(const char* name) {
  for (const Target& known : kTargets) {
    if (strcmp(known.name, name) == 0) return &known;
  }
  return nullptr;
}

}  // namespace

const Target& target() {
  static const Target* const chosen = findTarget(wantedName());
  return chosen ? *chosen : kTargets[0];
}

std::string targetSettingError() {
  if (findTarget(wantedName())) return "";
  std::string names;
  for (const Target& known : kTargets) names += (names.empty() ? "" : ", ") + std::string(known.name);
  return "HIPX_VGPU_GFX must be one of " + names + ", not '" + wantedName() + "'";
}

}  // namespace vgpu
