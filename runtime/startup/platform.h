#pragma once

namespace hipx::startup {

// Starts following what lies beneath HIP, before any tool is loaded. Supplied by the platform.
void startPlatform();

}  // namespace hipx::startup
