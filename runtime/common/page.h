#pragma once

#include <cstddef>

namespace hipx {

constexpr size_t kPageBytes = 4096;

}  // namespace hipx
