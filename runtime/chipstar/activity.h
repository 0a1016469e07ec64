#pragma once

namespace hipx::chipstar {

// Waits a while for the work that is being timed, and gives up the rest. After it, hipx's thread makes no
// call of HIP's until there is new work.
void finishActivity();

}  // namespace hipx::chipstar
