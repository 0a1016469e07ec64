#include "attach/hip_version.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "generated/libraries.h"

namespace hipx::attach {
namespace {

// -1 if no number follows.
int numberAfter(const char*& text, const char* prefix) {
  const char* found = strstr(text, prefix);
  if (found == nullptr) return -1;
  const char* digits = found + strlen(prefix);
  char* end = nullptr;
  const long number = strtol(digits, &end, 10);
  text = end;
  return end != digits ? static_cast<int>(number) : -1;
}

int majorOf(const LoadedObject& hip) {
  int major = abiNumberOf(hip.soname());
  if (major > 0) return major;
  // A Python wheel may have taken the number off the soname, but symbol versions such as hip_6.2 remain.
  hip.forEachVersion([&](const char* version) { major = std::max(major, numberAfter(version, "hip_")); });
  return major;
}

}  // namespace

int leastMinorOf(const LoadedObject& hip, int major) {
  int minor = 0;
  hip.forEachVersion([&](const char* version) {
    if (numberAfter(version, "hip_") == major) minor = std::max(minor, numberAfter(version, "."));
  });
  return minor;
}

int abiNumberOf(const char* soname) { return numberAfter(soname, ".so."); }

const char* rocmFolderOf(const LoadedObject& hip, char (&folder)[PATH_MAX]) {
  // The library is in DIR/lib, or in Debian's DIR/lib/x86_64-linux-gnu.
  const bool isResolved = realpath(hip.path(), folder) != nullptr;
  for (int level = 0; isResolved && level < 3 && strchr(folder, '/') != nullptr; level++) {
    *strrchr(folder, '/') = 0;
    char header[PATH_MAX + 32];
    snprintf(header, sizeof header, "%s/include/hip/hip_version.h", folder);
    if (access(header, R_OK) == 0) return folder;
  }
  return "DIR";
}

bool isHipNamed(const LoadedObject& object, const char* sonamePrefix) {
  return object.isLibrary(sonamePrefix, kLibraries[static_cast<size_t>(Library::Hip)].keySymbol);
}

const char* ownerOf(const char* soname) {
  for (const auto& platform : kPlatforms) {
    if (strncmp(soname, platform.sonamePrefix, strlen(platform.sonamePrefix)) == 0) return platform.owner;
  }
  return "another platform";
}

HipVersion hipVersionOf(const LoadedObject& hip, HipVersion build) {
  for (const auto& platform : kPlatforms) {
    if (!platform.tellsVersion && isHipNamed(hip, platform.sonamePrefix)) return build;
  }
  HipVersion version{majorOf(hip), -1};
  // As installed, the file is libamdhip64.so.6.4.43484.
  char file[PATH_MAX];
  const char* name = realpath(hip.path(), file) != nullptr ? strrchr(file, '/') : "";
  if (numberAfter(name, ".so.") == version.major) version.minor = numberAfter(name, ".");
  return version;
}

}  // namespace hipx::attach
