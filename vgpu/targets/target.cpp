#include "targets/target.h"

#include <cstdlib>
#include <cstring>

namespace vgpu {
namespace {

constexpr u32 kVegaFamily = 141;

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
  gpu.features = kUnfusedMultiplyAdd | kCdna2Matrices;
  gpu.sqEvents = {4, 26, 53, 54, 56, 57, 58, 60};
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
  gpu.features = kCdna3Matrices | kCdna3Instructions | kArchitectedScratch | kForwardingWaitStates;
  gpu.sqEvents = {4, 26, 57, 58, 60, 61, 62, 65};
  return gpu;
}

// The first is the default.
constexpr Target kTargets[] = {gfx90a(), gfx942()};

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
