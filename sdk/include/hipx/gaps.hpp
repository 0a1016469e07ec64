#pragma once

#include <vector>

#include "abi/gaps.h"

namespace hipx {
inline namespace v1 {

using Gap = hipx_gap;

/// What has been missed in this process so far.
inline std::vector<Gap> gaps() {
  std::vector<Gap> all(hipx_get_gaps(nullptr, 0));
  hipx_get_gaps(all.data(), all.size());
  return all;
}

}  // namespace v1
}  // namespace hipx
