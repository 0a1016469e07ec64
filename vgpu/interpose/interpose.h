// Helpers for functions that stand in front of libc's and libdrm's.
#pragma once

#include <cerrno>
#include <new>

#include "driver/kfd_abi.h"

// The function must also be named in exports.map.
#define VGPU_EXPORT extern "C" __attribute__((visibility("default")))

namespace vgpu {

bool isControlDevice(const char* path);

// As `open` does, for one of the driver's paths.
int openVirtual(const char* path);

// Runs a call into the driver, and returns 0 or its errno value.
template <class Call>
int errorOf(const Call& call) noexcept {
  try {
    call();
    return 0;
  } catch (const kfd::Refusal& refusal) {
    return refusal.error;
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
}

}  // namespace vgpu
