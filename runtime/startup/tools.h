#pragma once

namespace hipx::startup {

// Runs the tools that are linked into the program, then those that HIPX_TOOLS names, in its order.
void loadTools();

}  // namespace hipx::startup
