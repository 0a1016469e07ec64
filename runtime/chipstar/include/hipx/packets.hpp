// AQL packets are HSA's, so a tool that wants them does not compile for chipStar.
#pragma once

#include "abi/packets.h"
#include "detail/guarded.hpp"

namespace hipx {
inline namespace v1 {

class Packet;

template <class Callback>
Handle onPacket(Callback, Origin = Origin()) {
  static_assert(sizeof(Callback) == 0,
                "onPacket needs AMD's HSA runtime, and this hipx is built for chipStar");
  return {};
}

}  // namespace v1
}  // namespace hipx
