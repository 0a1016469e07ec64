#pragma once

namespace hipx::hooks {

// Calls `action` as the process exits, after the destructors of every library, which may still call HIP.
// Later actions run first. None runs after _exit or a fatal signal.
void atVeryEnd(void (*action)());

}  // namespace hipx::hooks
