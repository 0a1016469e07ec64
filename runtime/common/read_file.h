#pragma once

#include <string>

namespace hipx {

// Empty if it cannot be read.
std::string readFile(const std::string& path);

}  // namespace hipx
