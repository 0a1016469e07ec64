// No exception of hipx's may reach the program. In practice they are all for want of memory.
#pragma once

#include <unistd.h>

#include <exception>

#include "common/gaps.h"

namespace hipx {

__attribute__((noinline, cold)) inline void reportOwnException(const std::exception& error) {
  reportGap(HIPX_GAP_CALLS, "hipx itself failed (%s), so tools and traces may miss calls and device work",
            error.what());
}

// False if `body` threw. The unwinding of a cancelled thread passes through.
template <class Body>
__attribute__((always_inline)) inline bool survives(Body&& body) {
  try {
    body();
    return true;
  } catch (const std::exception& error) {
    reportOwnException(error);
    return false;
  }
}

// The body of a thread, started again whenever it throws.
template <void* (*Body)(void*)>
void* persistently(void* argument) {
  while (!survives([&] { Body(argument); })) usleep(100'000);
  return nullptr;
}

}  // namespace hipx
