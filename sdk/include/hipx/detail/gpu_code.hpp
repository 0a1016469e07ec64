// How tools hand over GPU code.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "../error.hpp"

namespace hipx {
inline namespace v1 {

/// A code object, or a plain bundle as `hipcc --genco` makes it.
using Code = std::vector<uint8_t>;

inline Code readCode(const std::string& path) {
  Code code;
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  if (!detail::require(file != nullptr, ("cannot read " + path).c_str())) return code;
  uint8_t piece[4096];
  while (const size_t count = std::fread(piece, 1, sizeof piece, file))
    code.insert(code.end(), piece, piece + count);
  std::fclose(file);
  return code;
}

}  // namespace v1
}  // namespace hipx
