#pragma once

#include <string>

namespace hipx {

// The name itself if it is not a mangled one.
std::string demangle(const std::string& name);

}  // namespace hipx
