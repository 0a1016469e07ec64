// The program's call stack.
#pragma once

#include <vector>

#include "abi/stacks.h"

namespace hipx {
inline namespace v1 {

/// In a hook: the frames from the caller of the hooked function outwards.
inline std::vector<hipx_frame> callStack(uint32_t depth = 64) {
  std::vector<hipx_frame> frames(depth);
  frames.resize(hipx_call_stack(frames.data(), depth));
  return frames;
}

}  // namespace v1
}  // namespace hipx
