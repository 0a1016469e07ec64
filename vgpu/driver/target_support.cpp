#include "driver/target_support.h"

#include <cstring>
#include <string>

#include "common/loaded_objects.h"
#include "driver/settings.h"
#include "targets/target.h"

namespace vgpu {
namespace {

using std::string_view;

u64 wordAt(string_view bytes, size_t offset) {
  u64 word = 0;
  if (offset + sizeof word <= bytes.size()) memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

// Each runtime has a table of the GPUs that it supports, with their names. None tells its ROCm version.
bool namesTarget(const LoadedObject& runtime) {
  bool found = false;
  runtime.forEachSegment(PT_LOAD, [&](const Elf64_Phdr&, string_view bytes) {
    found = found || memmem(bytes.data(), bytes.size(), target().name, strlen(target().name));
  });
  return found;
}

// The compiler leaves a record in the data for each bundle of kernels: "FPIH", a version, and its address.
string_view firstBundle(const LoadedObject& object) {
  constexpr u64 kRecordStart = 0x1'48495046;
  string_view bundle;
  object.forEachSegment(PT_LOAD, [&](const Elf64_Phdr& header, string_view bytes) {
    if (!(header.p_flags & PF_W)) return;
    for (size_t at = -header.p_vaddr % 8; at < bytes.size() && bundle.empty(); at += 8) {
      if (wordAt(bytes, at) == kRecordStart) bundle = object.bytesFrom(wordAt(bytes, at + 8));
    }
  });
  return bundle;
}

// The GPUs that a bundle has code for. Nothing if one of them may do, or if the bundle is compressed.
std::string otherTargets(string_view bundle) {
  constexpr string_view kMagic = "__CLANG_OFFLOAD_BUNDLE__";
  if (bundle.substr(0, kMagic.size()) != kMagic) return "";
  std::string names;
  size_t at = kMagic.size() + 8;
  // An entry is an offset, a size, and the length and text of a name such as "hip-amdgcn-amd-amdhsa--gfx90a".
  for (u64 left = wordAt(bundle, kMagic.size()); left > 0 && at + 24 < bundle.size(); left--) {
    const string_view id = bundle.substr(at + 24, wordAt(bundle, at + 16));
    at += 24 + id.size();
    for (string_view usable : {target().name, "generic", "spirv"}) {
      if (id.find(usable) != string_view::npos) return "";
    }
    if (const size_t name = id.find("gfx"); name != string_view::npos) {
      names.append(names.empty() ? "" : ", ").append(id.substr(name));
    }
  }
  return names;
}

}  // namespace

bool runtimeKnowsTarget() {
  if (!target().oldestRocm) return true;
  std::string tooOld;
  forEachLoadedObject([&](const LoadedObject& object) {
    const bool isRuntime = object.nameStartsWith("libhsa-runtime64") || object.nameStartsWith("libamdhip64");
    if (isRuntime && !namesTarget(object)) tooOld = object.fileName();
  });
  if (tooOld.empty()) return true;
  report("%s is too old for %s, which needs ROCm %s or later", tooOld.c_str(), target().name,
         target().oldestRocm);
  return false;
}

void reportMissingCode() {
  forEachLoadedObject([](const LoadedObject& object) {
    const std::string others = otherTargets(firstBundle(object));
    if (others.empty()) return;
    report("%s has no code for %s, only for %s; compile it with --offload-arch=%s, or change --vgpu-gfx",
           std::string(object.fileName()).c_str(), target().name, others.c_str(), target().name);
  });
}

}  // namespace vgpu
