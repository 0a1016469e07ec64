// The hook behind `observe`: it copies each call into a ring, and does not wait for the host.
#pragma once

#include <atomic>

#include "hooks/registry.h"

namespace hipx::bridge {

// With `dropped`, a call that finds the ring full is counted there. Without, it waits for room.
hooks::Hook makeObserver(uint32_t subscription, std::atomic<uint64_t>* dropped);

}  // namespace hipx::bridge
