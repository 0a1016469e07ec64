#pragma once

#include "startup/tool_list.h"

namespace hipx::startup {

// Runs the tools that are linked into the program, then those that HIPX_TOOLS names, in its order.
void loadTools();

// For an attachment. A library that an earlier one has loaded has its HIPX_TOOL functions run again.
void loadAttachedTools(const std::vector<NamedTool>& tools);

}  // namespace hipx::startup
