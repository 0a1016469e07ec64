#include "attach/hip_version.h"

#include <cstdlib>
#include <cstring>

namespace hipx::attach {
namespace {

int numberAfter(const char* text, const char* prefix) {
  const char* found = strstr(text, prefix);
  return found != nullptr ? static_cast<int>(strtol(found + strlen(prefix), nullptr, 10)) : 0;
}

}  // namespace

int hipMajorOf(const LoadedObject& hip) {
  int major = numberAfter(hip.soname(), ".so.");
  if (major != 0) return major;
  // A Python wheel may have taken the number off the soname, but symbol versions such as hip_6.2 remain.
  hip.forEachVersion([&](const char* version) {
    if (numberAfter(version, "hip_") > major) major = numberAfter(version, "hip_");
  });
  return major;
}

}  // namespace hipx::attach
