#pragma once

#include <functional>

namespace hipx::startup {

// Starts following what lies beneath HIP, before any tool is loaded. Supplied by the platform.
void startPlatform();

// False while what lies beneath HIP is loaded, but has yet to run its constructors.
bool isPlatformConstructed();

// For a running process: calls `startTools`, and then says what they have come too late for.
void joinRunningPlatform(const std::function<void()>& startTools);

}  // namespace hipx::startup
