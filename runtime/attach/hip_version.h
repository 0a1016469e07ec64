#pragma once

#include "attach/loaded_object.h"

namespace hipx::attach {

struct HipVersion {
  int major = 0;
  int minor = -1;  // -1 if only HIP itself can tell
};

// Told without calling HIP, which would start it.
HipVersion hipVersionOf(const LoadedObject& hip);

}  // namespace hipx::attach
