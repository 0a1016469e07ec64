#include "startup/tool_list.h"

#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>

#include "common/immortal.h"
#include "common/text.h"

namespace hipx::startup {
namespace {

struct StartDirectory {
  StartDirectory() {
    const int savedErrno = errno;
    char buffer[PATH_MAX];
    if (getcwd(buffer, sizeof buffer) != nullptr) path = buffer;
    errno = savedErrno;
  }
  std::string path = ".";
};

__attribute__((constructor)) void noteStartDirectory() { startDirectory(); }

bool isScript(std::string_view path) {
  for (const std::string_view ending : {".ts", ".mts", ".cts", ".js", ".mjs", ".cjs"}) {
    if (path.size() > ending.size() && endsWith(path, ending)) return true;
  }
  return false;
}

NamedTool toolNamed(const std::string& name) {
  const std::string path = fromStartDirectory(name);
  const bool isFile =
      isScript(name) || name.find('/') != std::string::npos || access(path.c_str(), F_OK) == 0;
  return {isFile ? path : name, isScript(name)};
}

}  // namespace

const std::string& startDirectory() { return immortal<StartDirectory>().path; }

std::string fromStartDirectory(const std::string& path) {
  return path[0] == '/' ? path : startDirectory() + '/' + path;
}

std::vector<NamedTool> namedTools() { return toolsIn(secure_getenv("HIPX_TOOLS")); }

std::vector<NamedTool> toolsIn(const char* list) {
  std::vector<NamedTool> tools;
  for (const std::string& name : split(list != nullptr ? list : "", ':')) {
    if (!name.empty()) tools.push_back(toolNamed(name));
  }
  return tools;
}

}  // namespace hipx::startup
