#pragma once

#include <cstdlib>

#include "common/text.h"

namespace hipx {

// How long a tool may keep the program waiting without progress. 0 means for ever.
inline double hookTimeLimitSeconds() {
  const char* setting = getenv("HIPX_HOOK_TIMEOUT");
  return setting != nullptr && *setting != 0 ? numberIn(setting) : 30;
}

}  // namespace hipx
