#pragma once

namespace hipx::startup {

// Starts following what lies beneath HIP, before any tool is loaded. Supplied by the platform.
void startPlatform();

// False while what lies beneath HIP is loaded, but has yet to run its constructors.
bool isPlatformConstructed();

}  // namespace hipx::startup
