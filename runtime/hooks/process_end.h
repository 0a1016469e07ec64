#pragma once

namespace hipx::hooks {

// Calls `action` as the process exits, after the destructors of every library, which may still call HIP.
// Later actions run first. None runs after _exit or a fatal signal.
void atVeryEnd(void (*action)());

// For such an action: the status with which the process is about to end.
int exitStatus();

}  // namespace hipx::hooks
