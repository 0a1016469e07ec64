// The tools that HIPX_TOOLS names.
#pragma once

#include <string>
#include <vector>

namespace hipx::startup {

struct NamedTool {
  std::string path;  // absolute, unless it is a bare name for the loader to search for
  bool isScript;
};

// From a value of HIPX_TOOLS, which may be null.
std::vector<NamedTool> toolsIn(const char* list);
std::vector<NamedTool> namedTools();

// The working directory when hipx was loaded. Relative paths start there, even after a chdir.
const std::string& startDirectory();

// `path` made absolute.
std::string fromStartDirectory(const std::string& path);

}  // namespace hipx::startup
