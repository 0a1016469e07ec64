#pragma once

#include <memory>
#include <string>

namespace hipx::gpu {

// This thread's open annotations, outermost first and joined by "::". Null if there are none.
std::shared_ptr<const std::string> currentAnnotation();

}  // namespace hipx::gpu
