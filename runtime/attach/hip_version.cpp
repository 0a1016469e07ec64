#include "attach/hip_version.h"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>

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
  const char* soname = hip.soname();
  int major = numberAfter(soname, ".so.");
  if (major > 0) return major;
  // A Python wheel may have taken the number off the soname, but symbol versions such as hip_6.2 remain.
  hip.forEachVersion([&](const char* version) { major = std::max(major, numberAfter(version, "hip_")); });
  return major;
}

}  // namespace

HipVersion hipVersionOf(const LoadedObject& hip) {
  HipVersion version{majorOf(hip), -1};
  // As installed, the file is libamdhip64.so.6.4.43484.
  char file[PATH_MAX];
  const char* name = realpath(hip.path(), file) != nullptr ? strrchr(file, '/') : "";
  if (numberAfter(name, ".so.") == version.major) version.minor = numberAfter(name, ".");
  return version;
}

}  // namespace hipx::attach
