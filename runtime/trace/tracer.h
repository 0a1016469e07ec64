#pragma once

namespace hipx::trace {

// Traces the whole process if HIPX_TRACE names a folder. Called once, at start-up.
void startFromEnvironment();

}  // namespace hipx::trace
