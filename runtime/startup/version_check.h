#pragma once

namespace hipx::startup {

// The file name of a Python wheel's HIP does not tell its minor version, so HIP is asked once it has started.
void learnHipVersion();

}  // namespace hipx::startup
