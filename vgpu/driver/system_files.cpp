#include "driver/system_files.h"

#include <cstring>

#include "common/bit_field.h"
#include "common/clock.h"
#include "driver/settings.h"
#include "driver/topology.h"
#include "targets/target.h"

namespace vgpu {
namespace {

using Files = std::map<std::string, SystemFile>;

constexpr std::string_view kTopology = "/sys/class/kfd/kfd/topology";
constexpr std::string_view kTopologyAsDevice = "/sys/devices/virtual/kfd/kfd/topology";
constexpr std::string_view kDisplayDevices = "/sys/class/drm";

// Adds the folders above it too.
SystemFile& add(Files& files, const std::string& path) {
  const auto [entry, isNew] = files.try_emplace(path);
  const size_t slash = path.rfind('/');
  if (isNew && slash != 0) add(files, path.substr(0, slash)).names.push_back(path.substr(slash + 1));
  return entry->second;
}

void addText(Files& files, const std::string& path, const std::string& text) {
  add(files, path) = {SystemFile::Kind::Text, text, {}, {}};
}

// What rocm-smi's library needs to find a GPU and tell it from others. There are no sensors.
void addCard(Files& files, u32 index, const std::string& name) {
  const std::string minor = std::to_string(kFirstRenderMinor + index);
  const std::string card = std::string(kDisplayDevices) + name;
  char address[16];
  snprintf(address, sizeof address, "0000:%02x:00.0", kFirstPciBus + index);
  add(files, card).link = "../../devices/pci0000:00/" + std::string(address) + "/drm" + name;
  add(files, card + "/device/drm/card" + std::to_string(index));
  add(files, card + "/device/drm/renderD" + minor);
  const std::pair<const char*, std::string> facts[] = {
      {"vendor", hexadecimal(kAmdVendorId)},
      {"device", hexadecimal(target().deviceId)},
      {"unique_id", std::to_string(index + 1)},
      {"vbios_version", "virtual"},
      {"mem_info_vram_total", std::to_string(settings().vramBytes)},
      {"pp_dpm_sclk", "0: " + std::to_string(kEngineClockMhz) + "Mhz *"},
      {"pp_dpm_mclk", "0: " + std::to_string(kMemoryClockMhz) + "Mhz *"}};
  for (const auto& [file, text] : facts) addText(files, card + "/device/" + file, text + "\n");
}

Files allFiles() {
  Files files;
  for (const auto& [name, text] : topologyFiles()) addText(files, std::string(kTopology) + "/" + name, text);
  add(files, std::string(kTopology) + "/nodes/0/io_links");  // which is there even if it is empty
  for (u32 index = 0; index < settings().gpuCount; index++) {
    // ROCm 5's library goes by the first name, and ROCm 6's by the second.
    addCard(files, index, "/card" + std::to_string(index));
    addCard(files, index, "/renderD" + std::to_string(kFirstRenderMinor + index));
  }
  return files;
}

}  // namespace

const char* afterPrefix(std::string_view prefix, const char* path) {
  // libc declares its paths non-null, yet answers null with an error.
  const char* volatile checked = path;
  return checked && strncmp(path, prefix.data(), prefix.size()) == 0 ? path + prefix.size() : nullptr;
}

bool isSystemFile(const char* path) {
  return afterPrefix(kTopology, path) || afterPrefix(kTopologyAsDevice, path) ||
         afterPrefix(kDisplayDevices, path);
}

const SystemFile* findSystemFile(const char* path) {
  // Never destroyed: the runtimes still call in from their exit handlers.
  static const Files& files = *new Files(allFiles());
  const char* rest = afterPrefix(kTopologyAsDevice, path);
  std::string name = rest ? std::string(kTopology) : "";
  for (rest = rest ? rest : path; *rest; rest++) {
    if (*rest != '/' || (rest[1] != '/' && rest[1] != 0)) name += *rest;
  }
  const auto found = files.find(name);
  return found == files.end() ? nullptr : &found->second;
}

}  // namespace vgpu
