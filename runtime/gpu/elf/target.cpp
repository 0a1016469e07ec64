#include "gpu/elf/target.h"

#include <algorithm>

#include "gpu/elf/msgpack.h"

namespace hipx::gpu::elf {
namespace {

struct Processor {
  uint8_t machine;
  const char* name;
};

// Only for code whose metadata names no target: assembly, and versions before 4.
constexpr Processor kProcessors[] = {
    {0x28, "gfx801"},  {0x29, "gfx802"},  {0x2a, "gfx803"},  {0x2b, "gfx810"},  {0x2c, "gfx900"},
    {0x2d, "gfx902"},  {0x2e, "gfx904"},  {0x2f, "gfx906"},  {0x30, "gfx908"},  {0x31, "gfx909"},
    {0x3f, "gfx90a"},  {0x32, "gfx90c"},  {0x40, "gfx940"},  {0x4b, "gfx941"},  {0x4c, "gfx942"},
    {0x33, "gfx1010"}, {0x34, "gfx1011"}, {0x35, "gfx1012"}, {0x42, "gfx1013"}, {0x36, "gfx1030"},
    {0x37, "gfx1031"}, {0x38, "gfx1032"}, {0x39, "gfx1033"}, {0x3e, "gfx1034"}, {0x3d, "gfx1035"},
    {0x45, "gfx1036"}, {0x41, "gfx1100"}, {0x46, "gfx1101"}, {0x47, "gfx1102"}, {0x44, "gfx1103"},
    {0x43, "gfx1150"}, {0x4a, "gfx1151"}, {0x55, "gfx1152"}, {0x48, "gfx1200"}, {0x4e, "gfx1201"},
};

std::string targetInHeader(const Elf64_Ehdr& header) {
  constexpr uint8_t kAbiOfVersion4 = 2;
  const auto* processor =
      std::find_if(std::begin(kProcessors), std::end(kProcessors),
                   [&](const Processor& each) { return each.machine == (header.e_flags & 0xff); });
  if (processor == std::end(kProcessors)) return "";
  std::string target = processor->name;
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

}  // namespace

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
