#pragma once

namespace hipx::trace {

// Traces the whole process if HIPX_TRACE names a folder. Called once, at start-up.
void startFromEnvironment();

// The child of a fork makes its files at its first call, unless this is called before.
void openFiles();

}  // namespace hipx::trace
