#include "gpu/elf/target.h"

#include <algorithm>

#include "gpu/elf/msgpack.h"

namespace hipx::gpu::elf {
namespace {

// By EF_AMDGPU_MACH, for code whose metadata names no target: assembly, and versions before 4.
constexpr unsigned kFirstMachine = 0x20;
constexpr std::string_view kProcessors[] = {
    "600",  "601",        "700",          "701",          "702",        "703",  "704",  "",
    "801",  "802",        "803",          "810",          "900",        "902",  "904",  "906",
    "908",  "909",        "90c",          "1010",         "1011",       "1012", "1030", "1031",
    "1032", "1033",       "602",          "705",          "805",        "1035", "1034", "90a",
    "940",  "1100",       "1013",         "1150",         "1103",       "1036", "1101", "1102",
    "1200", "1250",       "1151",         "941",          "942",        "",     "1201", "950",
    "1310", "9-generic",  "10-1-generic", "10-3-generic", "11-generic", "1152", "",     "1154",
    "1153", "12-generic", "1251",         "12-5-generic", "1172",       "1170", "1171", "9-4-generic",
    "",     "",           "11-7-generic", "13-generic"};

}  // namespace

std::string targetInHeader(const Elf64_Ehdr& header) {
  constexpr uint8_t kAbiOfVersion4 = 2;
  const unsigned position = (header.e_flags & 0xff) - kFirstMachine;
  if (position >= std::size(kProcessors) || kProcessors[position].empty()) return "";
  std::string target = "gfx" + std::string(kProcessors[position]);
  // Two bits each: unsupported, either, off or on.
  const auto addFeature = [&](const char* name, unsigned shift) {
    const unsigned setting = header.e_flags >> shift & 3;
    if (setting >= 2) target += std::string(":") + name + (setting == 3 ? '+' : '-');
  };
  if (header.e_ident[EI_ABIVERSION] >= kAbiOfVersion4) {
    addFeature("sramecc", 10);
    addFeature("xnack", 8);
  }
  return target;
}

std::string_view targetIn(std::string_view triple) {
  return triple.substr(std::min(triple.find("gfx"), triple.size()));
}

std::string targetOf(const Image& image) {
  if (!image.isGpuCode()) return "";
  std::string_view named;
  for (const std::string_view note : image.metadata()) {
    MessagePack reader(note);
    reader.forEachEntry([&](std::string_view key) {
      if (key == "amdhsa.target") named = targetIn(reader.text());
    });
    if (!named.empty()) return std::string(named);
  }
  return targetInHeader(image.header());
}

bool runsOn(std::string_view code, std::string_view gpu) {
  if (code.substr(0, code.find(':')) != gpu.substr(0, gpu.find(':'))) return false;
  for (size_t at = code.find(':'); at != std::string_view::npos;) {
    const size_t end = code.find(':', at + 1);
    if (gpu.find(code.substr(at, end - at)) == std::string_view::npos) return false;
    at = end;
  }
  return true;
}

}  // namespace hipx::gpu::elf
