#pragma once

#include "attach/loaded_object.h"

namespace hipx::attach {

// Told without calling HIP, which would start it.
int hipMajorOf(const LoadedObject& hip);

}  // namespace hipx::attach
