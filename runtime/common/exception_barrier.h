// No exception of hipx's may reach the program. In practice they are all for want of memory.
#pragma once

#include <unistd.h>

#include <exception>

namespace hipx {

// Says it on stderr, the first time only.
void reportOwnException(const std::exception& error);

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
